import AttestVerifier

/// The answer to a proof.
package struct Verdict: Equatable, Sendable {
    package static let ok = Verdict(reason: .ok, allow: true, detail: "", retryAfter: nil)

    package let reason: Reason
    package let allow: Bool
    package var detail: String
    package let retryAfter: Duration?
    /// With STORE_CHANGED: for how long no server has verified a proof over that challenge.
    package var staleFor: Duration?

    package init(reason: Reason, allow: Bool, detail: String, retryAfter: Duration?) {
        self.reason = reason
        self.allow = allow
        self.detail = detail
        self.retryAfter = retryAfter
    }

    package var isVerified: Bool {
        reason == .ok
    }
}
