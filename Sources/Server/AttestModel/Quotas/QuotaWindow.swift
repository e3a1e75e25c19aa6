import AttestSupport
import FoundationEssentials

/// When a quota's count starts again. All times are Unix seconds.
package enum QuotaWindow: Equatable, Sendable {
    case seconds(Int)
    case month
    case lifetime

    /// One window. A lifetime starts at 0, and has no end.
    package struct Span: Equatable, Sendable {
        package let start: Int
        package let end: Int?

        package init(start: Int, end: Int?) {
            self.start = start
            self.end = end
        }
    }

    package init?(text: String) {
        if let named = [Self.month, .lifetime].first(where: { $0.text == text.trimmed.lowercased() }) {
            self = named
            return
        }
        guard let length = Duration(text: text, in: .seconds(1) ... .seconds(366 * 86400)),
            length.components.attoseconds == 0
        else { return nil }
        self = .seconds(Int(length.components.seconds))
    }

    /// Windows of one length have one text, so `24h` goes on with the count of `1d`.
    package var text: String {
        switch self {
        case .seconds(let length): Duration.seconds(length).text
        case .month: "month"
        case .lifetime: "lifetime"
        }
    }

    package func span(around time: Int) -> Span {
        switch self {
        case .seconds(let length):
            let start = time - time % length
            return Span(start: start, end: start + length)
        case .month:
            var calendar = Calendar(identifier: .gregorian)
            calendar.timeZone = .gmt
            let month = calendar.dateInterval(of: .month, for: Date(unixSeconds: time))
            return Span(start: month?.start.unixSeconds ?? 0, end: month?.end.unixSeconds)
        case .lifetime:
            return Span(start: 0, end: nil)
        }
    }
}
