import AttestVerifier

/// Why a proof was or was not verified. The raw values are the contract's.
package enum Reason: UInt32, CaseIterable, Sendable {
    case ok = 1
    case malformed = 2
    case challengeUnknown = 3
    case challengeNotSigned = 4
    case appIDMismatch = 5
    case buildNotAllowed = 6
    case certificateInvalid = 10
    case certificateExpired = 11
    case nonceMismatch = 12
    case keyIDMismatch = 13
    case environmentMismatch = 14
    case counterNotZero = 15
    case receiptInvalid = 16
    case receiptStale = 17
    case macSecurityReduced = 18
    case keyAlreadyRegistered = 19
    case keyUnknown = 30
    case keyRevoked = 31
    case subjectMismatch = 32
    case signatureInvalid = 33
    case counterReplayed = 34
    case noProof = 40
    case unsupported = 41
    case notAdmitted = 42
    case rateLimited = 43
    case storeUnavailable = 44

    package var clientAction: ClientAction {
        switch self {
        case .challengeUnknown, .counterReplayed: .newChallenge
        case .certificateExpired, .receiptStale, .keyUnknown, .subjectMismatch: .newKey
        case .keyAlreadyRegistered: .useKey
        case .notAdmitted, .rateLimited, .storeUnavailable: .retryLater
        case .ok, .malformed, .challengeNotSigned, .appIDMismatch, .buildNotAllowed, .certificateInvalid,
            .nonceMismatch, .keyIDMismatch, .environmentMismatch, .counterNotZero, .receiptInvalid,
            .macSecurityReduced, .keyRevoked, .signatureInvalid, .noProof, .unsupported:
            .none
        }
    }

    init(_ reason: Rejection.Reason) {
        self =
            switch reason {
            case .malformed: .malformed
            case .challengeNotSigned: .challengeNotSigned
            case .appIDMismatch: .appIDMismatch
            case .buildNotAllowed: .buildNotAllowed
            case .certificateInvalid: .certificateInvalid
            case .certificateExpired: .certificateExpired
            case .nonceMismatch: .nonceMismatch
            case .keyIDMismatch: .keyIDMismatch
            case .environmentMismatch: .environmentMismatch
            case .counterNotZero: .counterNotZero
            case .receiptInvalid: .receiptInvalid
            case .receiptStale: .receiptStale
            case .macSecurityReduced: .macSecurityReduced
            case .signatureInvalid: .signatureInvalid
            case .counterReplayed: .counterReplayed
            }
    }
}

/// What the backend should tell the app to do. The raw values are the contract's.
package enum ClientAction: UInt32, CaseIterable, Sendable {
    case none = 1
    case newChallenge = 2
    case newKey = 3
    case useKey = 4
    case retryLater = 5
}

/// The answer to a proof.
package struct Verdict: Equatable, Sendable {
    package static let ok = Verdict(reason: .ok, allow: true, detail: "", retryAfter: nil)

    package let reason: Reason
    package let allow: Bool
    package let detail: String
    package let retryAfter: Duration?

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
