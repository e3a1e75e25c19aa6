import AttestAPI
import AttestModel
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// The answer to "why is this user rejected?": the conclusion first, then what it rests on.
struct SubjectReport {
    let app: String
    let subject: Subject
    let facts: Explanation

    func text(at now: Date) -> String {
        let rollout =
            switch facts.cohort {
            case .enforced: "enforced: a request without a verified proof is denied, unless its action is held back"
            case .shadow: "admitted, in shadow mode: only a revocation or a block denies"
            case .notAdmitted: "not yet admitted: cannot enrol a key, and only a revocation or a block denies"
            }
        let sections = [
            "\(quoted(subject.bytes, limit: 256)) in \(escaped(app))\n\n" + exemption + conclusion(at: now),
            "Rollout\n  This subject is \(rollout).", "Keys\n" + keyTable(at: now),
            "Failures of the past week, newest first\n" + failureTable,
        ]
        let links = [
            ("Accounts that have signed in here", facts.links.accounts), ("Installations", facts.links.installations),
        ]
        let linkSections = links.filter { !$1.isEmpty }.map { title, subjects in
            "\(title), newest first\n" + table(subjects.map { [escaped($0.text)] })
        }
        return (sections + linkSections).joined(separator: "\n\n")
    }

    private var exemption: String {
        guard let end = facts.exemptUntil, facts.block == nil else { return "" }
        return "This subject is exempt until \(end.rfc3339), so its failures are served.\n"
    }

    private func describe(_ block: Block, at now: Date) -> String {
        guard let time = block.at else { return Reason.subjectBlocked.explanation + " attestd keys unblock lifts it." }
        let why = block.why.isEmpty ? "" : ": \(block.why)"
        return "Caller \(quoted(block.by)) blocked this user \(ago(time, now))\(why).\nattestd keys unblock lifts it."
    }

    private func conclusion(at now: Date) -> String {
        if let block = facts.block { return describe(block, at: now) }
        let lastSuccess = facts.keys.flatMap { [$0.lastUsedAt, $0.attestedAt] }.compactMap { $0 }.max()
        // A key's last use is kept to the second, so within that second the order is not known.
        if let failure = facts.failures.first, failure.at >= lastSuccess ?? .distantPast {
            let proofs: [CallKind: String] = [.attest: "An enrolment", .token: "A token", .evaluate: "A request"]
            let place = installation(of: failure).map { " on \($0)" } ?? ""
            return """
                \(proofs[failure.call] ?? "An assertion")\(place) failed \(ago(failure.at, now)) with \
                \(failure.verdict.reason.name), and was \(failure.verdict.allow ? "allowed anyway" : "denied").
                \(failure.verdict.reason.explanation)
                Detail: \(escaped(failure.verdict.detail))
                """
        }
        if facts.keys.isEmpty, !facts.links.installations.isEmpty {
            return "No failure is recorded for this account or its installations. Its keys belong to those."
        }
        if facts.keys.isEmpty {
            return "No key is enrolled, and no failure is recorded for the past week.\n"
                + (facts.cohort == .notAdmitted
                    ? "The rollout has not reached this subject."
                    : "Check the spelling. An outage leaves no record, and a flood can push records out.")
        }
        guard facts.keys.contains(where: { !$0.isRevoked }) else {
            return "Every key is revoked. The app must enrol a new one."
        }
        guard let lastSuccess else { return "No failure is recorded, and no key has been used since its import." }
        return "A key was last used \(ago(lastSuccess, now)), and no failure is recorded since."
    }

    /// Nil for a failure of the subject itself.
    private func installation(of failure: PastFailure) -> String? {
        failure.subject.flatMap { $0 == subject ? nil : escaped($0.text) }
    }

    private func keyTable(at now: Date) -> String {
        guard !facts.keys.isEmpty else { return "  None." }
        let rows = facts.keys.map { key in
            [
                "\(key.publicKey.id)", key.isRevoked ? "revoked" : "active", key.attestedAt?.rfc3339 ?? "unknown",
                key.lastUsedAt.map { ago($0, now) } ?? "never", "\(key.counter)",
                key.risk.map { "\($0.metric)" } ?? "-",
            ]
        }
        return table([["KEY", "STATE", "ENROLLED", "LAST USED", "COUNTER", "RISK"]] + rows, numericFrom: 4)
    }

    private var failureTable: String {
        guard !facts.failures.isEmpty else { return "  None." }
        let rows = facts.failures.map { failure in
            [
                failure.at.rfc3339, failure.call.rawValue, failure.keyID.map { "\("\($0)".prefix(8))..." } ?? "-",
                failure.verdict.reason.name, failure.verdict.allow ? "allowed" : "denied",
                failure.labels.action.nonEmpty.map { escaped($0) } ?? "-",
                failure.labels.clientVersion.nonEmpty.map { escaped($0) } ?? "-", "\(failure.repeats)",
                installation(of: failure) ?? "-",
            ]
        }
        return table(
            [["TIME", "CALL", "KEY", "REASON", "RESULT", "ACTION", "APP VERSION", "TIMES", "INSTALLATION"]] + rows)
    }

    private func ago(_ date: Date, _ now: Date) -> String {
        let seconds = max(0, Int(now.timeIntervalSince(date)))
        let (unit, length) =
            [("day", 86400), ("hour", 3600), ("minute", 60)].first { $0.1 <= seconds } ?? ("second", 1)
        return "\(counted(seconds / length, unit)) ago"
    }
}

// With the contract's field names. Programs read these, so none may change.
extension SubjectReport {
    private struct ReportJSON: Encodable {
        let app: String
        let subject: String
        let bucket: Int
        let admitted: Bool
        let enforced: Bool
        let keys: [KeyJSON]
        let failures: [FailureJSON]
        let blocked: Bool
        let block: BlockJSON?
        let exemptUntil: String?
        let accounts: [String]
        let installations: [String]
    }

    private struct FailureJSON: Encodable {
        let at: String
        let call: String
        let keyId: String?
        let reason: String
        let allow: Bool
        let detail: String
        let clientAction: String
        let action: String?
        let clientVersion: String?
        let subject: String?
        let repeats: UInt32
    }

    var json: String {
        get throws {
            let failures = facts.failures.map {
                FailureJSON(
                    at: $0.at.preciseRFC3339, call: $0.call.rawValue, keyId: $0.keyID?.description,
                    reason: $0.verdict.reason.name, allow: $0.verdict.allow, detail: $0.verdict.detail,
                    clientAction: $0.verdict.advice.name, action: $0.labels.action.nonEmpty,
                    clientVersion: $0.labels.clientVersion.nonEmpty, subject: $0.subject?.text, repeats: $0.repeats)
            }
            return try jsonLine(
                ReportJSON(
                    app: app, subject: String(decoding: subject.bytes, as: UTF8.self), bucket: facts.bucket,
                    admitted: facts.cohort != .notAdmitted, enforced: facts.cohort == .enforced,
                    keys: facts.keys.map { KeyJSON(PortableKey($0)) }, failures: failures, blocked: facts.block != nil,
                    block: facts.block.map(BlockJSON.init), exemptUntil: facts.exemptUntil?.preciseRFC3339,
                    accounts: facts.links.accounts.map(\.text), installations: facts.links.installations.map(\.text)))
        }
    }
}

extension String {
    fileprivate var nonEmpty: String? {
        isEmpty ? nil : self
    }
}
