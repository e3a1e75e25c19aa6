import AttestModel
import AttestSupport

extension QuotaNotice {
    /// As in the IETF's draft on RateLimit fields. A quota's name needs no escaping.
    var headers: [CheckResponse.Header] {
        var policies: [UInt8] = []
        var standings: [UInt8] = []
        for quota in quotas where quota.isShownToApp {
            policies.append(item: quota.name)
            policies.append(parameter: "q", Int(quota.limit))
            standings.append(item: quota.name)
            standings.append(parameter: "r", Int(quota.remaining))
            guard let end = quota.span.end else { continue }
            policies.append(parameter: "w", end - quota.span.start)
            standings.append(parameter: "t", max(1, end - now))
        }
        guard !policies.isEmpty else { return [] }
        return [
            ("RateLimit-Policy", String(decoding: policies, as: UTF8.self)),
            ("RateLimit", String(decoding: standings, as: UTF8.self)),
        ]
    }
}

// Every charged request has these headers, and bytes are far cheaper to join than strings.
extension [UInt8] {
    fileprivate mutating func append(item name: String) {
        reserveCapacity(count + 64)
        if !isEmpty { self += ", ".utf8 }
        append(UInt8(ascii: "\""))
        var name = name
        name.withUTF8 { append(contentsOf: $0) }
        append(UInt8(ascii: "\""))
    }

    fileprivate mutating func append(parameter name: Unicode.Scalar, _ value: Int) {
        append(UInt8(ascii: ";"))
        append(UInt8(ascii: name))
        append(UInt8(ascii: "="))
        append(decimal: value)
    }
}
