import AttestModel
import AttestNetworking
import AttestSupport
import AttestVerifier

/// The lines of `log_denials`, for all lanes of a server. Anyone can cause a denial, so their number is bounded.
final class DenialLog: Sendable {
    private struct Second {
        var endsAt = Moment.now
        var lines = 0
    }

    private static let maxLinesInASecond = 100

    private let log: Log
    private let current = Locked(Second())

    init(in log: Log) {
        self.log = log
    }

    /// Returns false if the line is dropped.
    func write(_ verdict: Verdict, of failed: Decider.FailedProof?, in scope: RequestScope, ofApp app: String) -> Bool {
        // An audited change waits for all lines before its own, and is refused if those are stuck.
        guard takeLine(), log.writer?.isReaderKeepingUp != false else { return false }
        let keyID = try? KeyID(base64: failed?.keyID ?? [])
        log.info(
            "denied",
            [
                "app": app, "action": scope.labels.action, "subject": scope.subject?.text ?? "",
                "key_id": keyID?.description ?? "", "reason": verdict.reason.name, "detail": verdict.detail,
                "client_version": scope.labels.clientVersion,
            ])
        return true
    }

    private func takeLine() -> Bool {
        let now = Moment.now
        return current.withLock { second in
            if now >= second.endsAt { second = Second(endsAt: now + .seconds(1)) }
            second.lines += 1
            return second.lines <= Self.maxLinesInASecond
        }
    }
}
