#if canImport(FoundationEssentials)
    public import FoundationEssentials
#else
    public import Foundation
#endif

/// Your backend's three endpoints, for the account that is signed in. Throw if there is no answer.
public protocol AttestBackend: Sendable {
    /// `Challenge` with `PURPOSE_ATTEST`.
    func enrolmentChallenge() async throws -> AttestAdmission
    /// `Attest`.
    func enrol(keyID: String, attestation: Data, challenge: String) async throws -> AttestVerdict
    /// `Challenge` with `PURPOSE_ASSERT`.
    func assertionChallenge() async throws -> String
}

/// The backend's answer when the app asks to enrol a key.
public enum AttestAdmission: Sendable {
    /// The app may attest a key over this challenge.
    case admitted(challenge: String)
    /// The app must not ask again for so many seconds.
    case refused(retryAfter: TimeInterval)
}

/// The part of attestd's answer that a backend passes on to the app.
public struct AttestVerdict: Equatable, Sendable {
    /// What the app should do next. The raw values are the contract's names.
    public enum Action: String, Sendable {
        case nothing = "CLIENT_ACTION_NONE"
        case newChallenge = "CLIENT_ACTION_NEW_CHALLENGE"
        case newKey = "CLIENT_ACTION_NEW_KEY"
        case useKey = "CLIENT_ACTION_USE_KEY"
        case retryLater = "CLIENT_ACTION_RETRY_LATER"
    }

    /// Whether every check passed.
    public let isVerified: Bool
    /// Whether the backend served the request. One that it served is never sent again.
    public let isAllowed: Bool
    /// What the app should do next.
    public let action: Action
    /// With `retryLater`, the seconds to wait.
    public let retryAfter: TimeInterval?
    /// A challenge for the next request, which saves a round trip.
    public let nextChallenge: String?

    /// `clientAction` is the contract's name. One that this version does not know asks for nothing.
    public init(
        verified: Bool, allow: Bool, clientAction: String, retryAfter: TimeInterval? = nil, nextChallenge: String? = nil
    ) {
        isVerified = verified
        isAllowed = allow
        action = Action(rawValue: clientAction) ?? .nothing
        self.retryAfter = retryAfter
        self.nextChallenge = nextChallenge?.isEmpty == true ? nil : nextChallenge
    }
}
