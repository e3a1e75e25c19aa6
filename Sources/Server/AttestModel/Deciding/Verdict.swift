import AttestVerifier

/// The answer to a proof.
package struct Verdict: Equatable, Sendable {
    package static let ok = Verdict(reason: .ok, allow: true, detail: "", retryAfter: nil)

    /// An overload has only these few waits, so that a front can encode each of its answers once.
    package static let waitsInOverload = (8...16).map { eighths in Duration.milliseconds(125 * eighths) }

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

    package static func overloaded(allow: Bool, retryAfter: Duration) -> Verdict {
        Verdict(
            reason: .overloaded, allow: allow, detail: "the server has no capacity for this request",
            retryAfter: retryAfter)
    }

    /// A missing proof has no advice of its own, and comes with a wait while no device can enrol.
    package var advice: Advice {
        reason == .noProof && retryAfter != nil ? .retryLater : reason.advice
    }

    package var isVerified: Bool {
        reason == .ok
    }
}
