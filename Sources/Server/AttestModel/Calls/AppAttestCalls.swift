package import AttestVerifier
package import FoundationEssentials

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

/// An attestation or an assertion, with what the backend says about it. The device's parts are not yet parsed.
package struct Proof: Equatable, Sendable {
    package enum SignedContent: Equatable, Sendable {
        case challengeText
        case clientData([UInt8])
        case clientDataHash([UInt8])
        /// The `attestd-v1` text of a request, which is built only when the proof is checked.
        case request(AppRequest)
    }

    package var app: String
    package var subject: Subject
    package var keyID: [UInt8]
    package var object: [UInt8]
    package var challenge: [UInt8]
    package var signedContent: SignedContent

    package init(
        app: String, subject: Subject, keyID: [UInt8], object: [UInt8], challenge: [UInt8], signedContent: SignedContent
    ) {
        self.app = app
        self.subject = subject
        self.keyID = keyID
        self.object = object
        self.challenge = challenge
        self.signedContent = signedContent
    }
}

package struct AttestRequest: Equatable, Sendable {
    package var proof: Proof

    package init(_ proof: Proof) {
        self.proof = proof
    }
}

package struct AttestResponse: Equatable, Sendable {
    package var verdict: Verdict
    package var key: EnrolledKey?
    package var build: Build?
    package var system: DeviceSystem?

    package init(verdict: Verdict, key: EnrolledKey? = nil, build: Build? = nil, system: DeviceSystem? = nil) {
        self.system = system
        self.verdict = verdict
        self.key = key
        self.build = build
    }
}

package struct AssertRequest: Equatable, Sendable {
    package var proof: Proof
    package var wantsNextChallenge: Bool
    package var wantsToken: Bool
    package var labels: RequestLabels

    package init(
        _ proof: Proof, wantsNextChallenge: Bool = false, wantsToken: Bool = false, labels: RequestLabels = .none
    ) {
        self.proof = proof
        self.wantsToken = wantsToken
        self.labels = labels
        self.wantsNextChallenge = wantsNextChallenge
    }
}

/// A signed JWT that stands for a verified assertion until it expires.
package struct Token: Equatable, Sendable {
    package let text: String
    package let expiresAt: Date

    package init(text: String, expiresAt: Date) {
        self.text = text
        self.expiresAt = expiresAt
    }
}

package struct AssertResponse: Equatable, Sendable {
    package var verdict: Verdict
    package var counter: UInt32
    package var build: Build?
    package var risk: Risk?
    package var nextChallenge: Challenge?
    package var token: Token?
    /// The key of a verified assertion, for `Check`. It is not part of the message.
    package var keyID: KeyID?

    package init(
        verdict: Verdict, counter: UInt32 = 0, build: Build? = nil, risk: Risk? = nil, nextChallenge: Challenge? = nil,
        token: Token? = nil
    ) {
        self.token = token
        self.verdict = verdict
        self.counter = counter
        self.build = build
        self.risk = risk
        self.nextChallenge = nextChallenge
    }
}

package struct EvaluateRequest: Equatable, Sendable {
    package var app: String
    package var subject: Subject
    package var claimsUnsupported: Bool
    package var labels: RequestLabels

    package init(app: String, subject: Subject, claimsUnsupported: Bool, labels: RequestLabels = .none) {
        self.labels = labels
        self.app = app
        self.subject = subject
        self.claimsUnsupported = claimsUnsupported
    }
}

package struct EvaluateResponse: Equatable, Sendable {
    package var verdict: Verdict
    package var subjectHasKeys: Bool

    package init(verdict: Verdict, subjectHasKeys: Bool) {
        self.verdict = verdict
        self.subjectHasKeys = subjectHasKeys
    }
}
