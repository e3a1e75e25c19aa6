/// What a `Check` tells of its quotas. It is a class, so that other responses stay cheap to copy.
package final class QuotaNotice: Equatable, Sendable {
    /// For the backend. It is empty if nothing was charged.
    package let charge: String
    /// The app is shown only some of them.
    package let quotas: [Quota]
    /// The Unix second from which the time to each reset is counted.
    package let now: Int

    package init(charge: String, quotas: [Quota], now: Int) {
        self.charge = charge
        self.quotas = quotas
        self.now = now
    }

    package static func == (left: QuotaNotice, right: QuotaNotice) -> Bool {
        left.charge == right.charge && left.quotas == right.quotas && left.now == right.now
    }
}

// A quota's name needs no escaping in JSON.
extension CheckResponse.Answer {
    package init(violated quotas: [Quota]) {
        let type = "https://iana.org/assignments/http-problem-types#quota-exceeded"
        let names = quotas.map { #""\#($0.name)""# }.joined(separator: ",")
        self.init(429, json: #"{"type":"\#(type)","title":"A quota is used up","violated-policies":[\#(names)]}"#)
    }

    package init(listing notice: QuotaNotice) {
        let items = notice.quotas.filter(\.isShownToApp).map { quota in
            let reset = quota.span.end.map { #","resets_in":\#(max(1, $0 - notice.now))"# } ?? ""
            return #"{"name":"\#(quota.name)","limit":\#(quota.limit),"remaining":\#(quota.remaining)\#(reset)}"#
        }
        self.init(200, json: #"{"quotas":[\#(items.joined(separator: ","))]}"#)
    }
}
