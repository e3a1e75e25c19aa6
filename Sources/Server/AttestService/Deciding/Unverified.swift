import AttestModel
import AttestStore
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// Why a flow ended without a verified proof.
enum Unverified: Error {
    case refused(Reason, detail: String)
    case rateLimited(of: String, perMinute: UInt32, wait: Duration)
    case quotaExceeded([Quota], wait: Duration?)
    case outage(StoreUnavailable)
    /// There is no proof, and the device could not have enrolled, because Redis is away.
    case noProofInOutage
    /// The signature holds, and the challenge's era ended at that time.
    case storeChanged(at: Date)
    /// The provider's keys have never been read.
    case issuerUnavailable(provider: String)
    case overloaded
    case abandoned

    init(_ rejection: Rejection) {
        self = .refused(Reason(rejection.reason), detail: rejection.detail)
    }

    /// Nil unless it is a refusal.
    var reason: Reason? {
        guard case .refused(let reason, _) = self else { return nil }
        return reason
    }

    /// True if a block would replace this reason, or an exemption would serve the request. Neither is looked for in an
    /// outage or an overload.
    var dependsOnStanding: Bool {
        switch self {
        case .refused(let reason, _): reason != .keyRevoked && reason != .subjectBlocked
        case .rateLimited, .storeChanged, .issuerUnavailable: true
        case .quotaExceeded, .outage, .noProofInOutage, .overloaded, .abandoned: false
        }
    }

    static let subjectBlocked = Unverified.refused(
        .subjectBlocked, detail: "subject: expected one that is not blocked, saw one that is")

    static func keyUnknown(_ id: KeyID, in app: AppSettings) -> Unverified {
        .refused(
            .keyUnknown,
            detail: "key: expected one enrolled for app \"\(app.name)\" in \(app.environment.rawValue), saw \(id)")
    }

    static func noProof(claimsUnsupported: Bool) -> Unverified {
        let seen = claimsUnsupported ? "a claim that the device has no App Attest" : "none"
        return .refused(
            claimsUnsupported ? .unsupported : .noProof, detail: "proof: expected an assertion, saw \(seen)")
    }

    static func keyRevoked(_ id: some CustomStringConvertible) -> Unverified {
        .refused(.keyRevoked, detail: "key: expected one in good standing, saw \(id), which is revoked")
    }

    /// It does not name the owner, which is not this caller's business.
    static func subjectMismatch(_ id: KeyID, claimedBy subject: Subject) -> Unverified {
        .refused(
            .subjectMismatch,
            detail: "key: expected one of subject \(quoted(subject.bytes)), saw \(id), which belongs to another")
    }

    static func challengeUnknown(_ text: [UInt8], for purpose: ChallengePurpose) -> Unverified {
        let expected = "an unused, unexpired one issued to this subject for PURPOSE_\("\(purpose)".uppercased())"
        let seen = text.isEmpty ? "none" : quoted(text, limit: 64)
        return .refused(.challengeUnknown, detail: "challenge: expected \(expected), saw \(seen)")
    }

    static func counterReplayed(_ counter: UInt32, highest: UInt32, window: UInt8) -> Unverified {
        let lowest = max(1, Int(highest) - Int(window))
        let expected = window == 0 ? "more than \(highest)" : "an unused one from \(lowest) up"
        return .refused(.counterReplayed, detail: "counter: expected \(expected), saw \(counter)")
    }
}

/// Runs one of the verifier's steps within a flow.
func checking<Value>(_ step: () throws(Rejection) -> Value) throws(Unverified) -> Value {
    do {
        return try step()
    } catch {
        throw Unverified(error)
    }
}

extension EnrolledKey {
    func checkUsable(as id: KeyID, by claimant: Subject) throws(Unverified) {
        guard !isRevoked else { throw .keyRevoked(id) }
        guard subject == claimant else { throw .subjectMismatch(id, claimedBy: claimant) }
        guard !isBlocked else { throw .subjectBlocked }
    }
}
