import AttestNetworking

/// The tokens that one lane has issued on backends' word. They come too fast for an audit entry each, so they are counted.
final class VouchCounter {
    private struct Source: Hashable {
        let caller: String
        let provider: String
    }

    private static let auditInterval = Duration.seconds(10)

    private var unaudited: [Source: Int] = [:]
    private var nextAudit = Moment.now

    func count(by caller: String, as provider: String) {
        unaudited[Source(caller: caller, provider: provider), default: 0] += 1
    }

    func audit(to audit: AuditLog, isLast: Bool) {
        guard !unaudited.isEmpty else { return }
        // Audit entries are never dropped, so the counts wait here while nobody reads the log.
        guard isLast || (Moment.now >= nextAudit && !audit.isStalled) else { return }
        for (source, count) in unaudited {
            let fields: Log.Fields = [
                "audit": "IssueToken", "app": audit.app, "caller": source.caller, "provider": source.provider,
                "tokens": "\(count)",
            ]
            audit.log.audit("tokens issued", Array(fields))
        }
        unaudited = [:]
        nextAudit = .now + Self.auditInterval
    }
}
