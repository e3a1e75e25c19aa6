import AttestAPI
package import AttestModel
import AttestNetworking
import AttestSupport
import FoundationEssentials

extension ServerClient {
    package func showQuotas(_ request: GetQuotasRequest, asJSON: Bool) throws {
        let response = try call(QuotaRPC.getQuotas, request)
        let json = QuotasJSON(of: request.subject, tier: response.tier, quotas: response.quotas)
        let headings = ["QUOTA", "OF", "RESETS", "USED", "LIMIT", "LEFT"]
        let rows = table([headings] + response.quotas.map(\.row), numericFrom: 3)
        let text =
            response.quotas.isEmpty
            ? "\(escaped(request.app)) has no quotas." : "\(Self.describe(response.tier, of: request.subject))\n\(rows)"
        Console.output.write(asJSON ? try jsonLine(json) : text)
    }

    package func setTier(_ request: SetTierRequest, asJSON: Bool) throws {
        _ = try call(QuotaRPC.setTier, request)
        let standing = QuotasJSON(of: request.subject, tier: request.tier)
        Console.output.write(asJSON ? try jsonLine(standing) : Self.describe(request.tier, of: request.subject))
    }

    private static func describe(_ tier: Tier?, of subject: Subject) -> String {
        guard let tier else { return "\(subject.shown) has no tier." }
        return "\(subject.shown) has the tier \(escaped(tier.name))\(tier.until.map { " until \($0.rfc3339)" } ?? "")."
    }
}

private struct QuotasJSON: Encodable {
    struct Entry: Encodable {
        let name: String
        let limit: UInt64
        let used: UInt64
        let remaining: UInt64
        let resetsAt: String?
        let perApp: Bool
        let shadow: Bool
    }

    let subject: String
    let tier: String?
    let tierUntil: String?
    let quotas: [Entry]?

    init(of subject: Subject, tier: Tier?, quotas: [Quota]? = nil) {
        self.subject = subject.text
        self.tier = tier?.name
        tierUntil = tier?.until?.rfc3339
        self.quotas = quotas?.map {
            Entry(
                name: $0.name, limit: $0.limit, used: $0.used, remaining: $0.remaining, resetsAt: $0.resetTime,
                perApp: $0.isPerApp, shadow: $0.isShadow)
        }
    }
}

extension Quota {
    fileprivate var resetTime: String? {
        span.end.map { Date(unixSeconds: $0).rfc3339 }
    }

    fileprivate var row: [String] {
        let title = escaped(name) + (isShadow ? " (shadow)" : "")
        let numbers = [used, limit, remaining].map { grouped(Int(clamping: $0)) }
        return [title, isPerApp ? "the app" : "the subject", resetTime ?? "never"] + numbers
    }
}
