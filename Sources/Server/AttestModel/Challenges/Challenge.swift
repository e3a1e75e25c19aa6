package import FoundationEssentials

package enum ChallengePurpose: Sendable {
    case attest
    case assert
}

/// Text that a device signs to show that its proof is fresh.
package struct Challenge: Equatable, Sendable {
    package let text: [UInt8]
    package let expiresAt: Date

    package init(text: [UInt8], expiresAt: Date) {
        self.text = text
        self.expiresAt = expiresAt
    }
}

package struct ChallengeRequest: Equatable, Sendable {
    package var app: String
    package var subject: Subject
    package var purpose: ChallengePurpose
    package var isReusable: Bool

    package init(app: String, subject: Subject, purpose: ChallengePurpose, isReusable: Bool = false) {
        self.isReusable = isReusable
        self.app = app
        self.subject = subject
        self.purpose = purpose
    }
}

package struct ChallengeResponse: Equatable, Sendable {
    package var reason: Reason
    /// Nil unless the reason is `ok`.
    package var challenge: Challenge?
    package var retryAfter: Duration?

    package init(reason: Reason, challenge: Challenge? = nil, retryAfter: Duration? = nil) {
        self.reason = reason
        self.challenge = challenge
        self.retryAfter = retryAfter
    }
}
