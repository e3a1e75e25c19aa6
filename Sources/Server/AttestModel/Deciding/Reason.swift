import AttestSupport
package import AttestVerifier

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
    case systemNotAllowed = 20
    case keyUnknown = 30
    case keyRevoked = 31
    case subjectMismatch = 32
    case signatureInvalid = 33
    case counterReplayed = 34
    case tokenInvalid = 35
    case assertionRequired = 36
    case bodyUnseen = 37
    case noProof = 40
    case unsupported = 41
    case notAdmitted = 42
    case rateLimited = 43
    case storeUnavailable = 44
    case subjectBlocked = 45
    case overloaded = 46
    case storeChanged = 47
    case quotaExceeded = 48

    /// Every answer to a gateway has one, so they are spelled once.
    private static let names = Dictionary(
        uniqueKeysWithValues: allCases.map { ($0, upperSnakeCase("\($0)".replacing("ID", with: "Id"))) })

    /// The contract's name without its prefix, such as `COUNTER_REPLAYED`.
    package var name: String {
        self == .ok ? "OK" : Self.names[self, default: ""]
    }

    /// Whether attestd or Redis is the cause, and not the request. `fail_open` serves these.
    package var isOutage: Bool {
        self == .storeUnavailable || self == .storeChanged || self == .overloaded
    }

    package var advice: Advice {
        switch self {
        case .challengeUnknown, .counterReplayed, .storeChanged: .newChallenge
        case .certificateExpired, .receiptStale, .keyUnknown, .subjectMismatch: .newKey
        case .keyAlreadyRegistered: .useKey
        case .tokenInvalid: .newToken
        case .assertionRequired: .signRequest
        case .notAdmitted, .rateLimited, .storeUnavailable, .overloaded: .retryLater
        case .ok, .malformed, .challengeNotSigned, .appIDMismatch, .buildNotAllowed, .certificateInvalid,
            .nonceMismatch, .keyIDMismatch, .environmentMismatch, .counterNotZero, .receiptInvalid,
            .macSecurityReduced, .keyRevoked, .signatureInvalid, .bodyUnseen, .noProof, .unsupported, .subjectBlocked,
            .systemNotAllowed, .quotaExceeded:
            .none
        }
    }

    package init(_ reason: Rejection.Reason) {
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
            case .systemNotAllowed: .systemNotAllowed
            case .signatureInvalid: .signatureInvalid
            case .counterReplayed: .counterReplayed
            }
    }
}

/// What the backend should tell the app to do. The raw values are the contract's.
package enum Advice: UInt32, CaseIterable, Sendable {
    case none = 1
    case newChallenge = 2
    case newKey = 3
    case useKey = 4
    case retryLater = 5
    case newToken = 6
    case signRequest = 7

    /// The contract's name without its prefix, such as `NEW_KEY`.
    package var name: String {
        switch self {
        case .none: "NONE"
        case .newChallenge: "NEW_CHALLENGE"
        case .newKey: "NEW_KEY"
        case .useKey: "USE_KEY"
        case .retryLater: "RETRY_LATER"
        case .newToken: "NEW_TOKEN"
        case .signRequest: "SIGN_REQUEST"
        }
    }
}

extension Reason {
    /// The usual cause and the cure, for someone who answers a support ticket.
    package var explanation: String {
        switch self {
        case .ok: "The proof was verified."
        case .malformed: "What the app sent is not a proof, or was damaged on its way through the backend."
        case .challengeUnknown: "The challenge had expired or was used before. A new attempt should work."
        case .challengeNotSigned: "The app left the challenge out of what it signed. That is a fault in the app."
        case .appIDMismatch: "The proof comes from another app, or from a re-signed copy. Install the official one."
        case .buildNotAllowed: "This version or kind of build is barred. Update from the App Store."
        case .certificateInvalid, .receiptInvalid, .keyIDMismatch, .counterNotZero:
            "Apple does not vouch for this enrolment as it was sent. A genuine app on a real device does not do this."
        case .certificateExpired, .receiptStale: "The enrolment arrived too late. The app should make a new key."
        case .nonceMismatch, .signatureInvalid:
            "The device signed something other than what the backend checked: the request was changed on its way, "
                + "or the app and the backend build it differently."
        case .environmentMismatch: "A development build met a production app, or the reverse."
        case .macSecurityReduced: "The Mac must run with Full Security and System Integrity Protection."
        case .systemNotAllowed: "The device's system is older than the app allows. Update it."
        case .keyAlreadyRegistered: "The app enrolled a key twice, as after a lost answer. It can go on using it."
        case .keyUnknown: "The key was never enrolled here, or was erased. The app should enrol a new one."
        case .keyRevoked: "An operator revoked this key. The audit log says who and why."
        case .subjectMismatch: "The key belongs to another account, as on a shared device. The app needs one for each."
        case .counterReplayed: "The proof was used before, or overtaken by a later one. A new attempt should work."
        case .tokenInvalid: "The token had expired, or was not this user's. The app should get another."
        case .assertionRequired: "The app sent a token where only a signed request will do."
        case .bodyUnseen: "The gateway did not show attestd the request's body. The user did nothing wrong."
        case .noProof:
            "The app sent no proof. An old version must be updated. A current one has yet to enrol, so it should try again in a minute."
        case .unsupported:
            "The app says that its device has no App Attest. If the user is honest, exempt them."
        case .notAdmitted: "The rollout has not reached this subject."
        case .subjectBlocked: "An operator has blocked this user. The audit log says who and why."
        case .rateLimited: "The key or its tokens made more requests than are allowed. A token may have been copied."
        case .storeUnavailable: "attestd could not reach Redis. The user did nothing wrong."
        case .storeChanged:
            "Redis had restarted or failed over. The user did nothing wrong, and a new attempt should work."
        case .quotaExceeded: "The user's allowance, or the app's, was used up. attestd quotas show says when it resets."
        case .overloaded: "attestd had no capacity for the request. The user did nothing wrong."
        }
    }
}
