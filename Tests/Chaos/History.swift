import AttestAPI
import AttestCrypto
import AttestModel

/// What the servers answered, and the promises that it must keep.
final class History {
    enum Violation: String, CaseIterable {
        case assertionTwice = "an assertion was verified twice"
        case challengeTwice = "a challenge was spent twice"
        case enrolmentLost = "an acknowledged enrolment was lost"
        case lockedOut = "a user whose enrolment was lost could not go on with a new key"
        case deviceBlamed = "an honest device was blamed"
        case allowedAgainstPolicy = "a request was allowed that the stored policy denies"
        case revokedTokenServed = "a token was served more than two seconds after its revocation"
        case quotaOverspent = "a quota was overspent while Redis kept its writes"
    }

    /// A reusable challenge is longer.
    private static let oneTimeChallengeLength = 43
    /// An attestation has certificates, and is much longer.
    private static let longestAssertion = 512

    private(set) var violations: [Violation: [String]] = [:]
    /// By reason, or by status for a call without a verdict.
    private(set) var outcomes: [String: Int] = [:]
    private(set) var calls = 0
    private(set) var replays = 0
    private var verifiedObjects: Set<[UInt8]> = []
    private var spentChallenges: Set<[UInt8]> = []
    private let mode: Mode

    init(mode: Mode) {
        self.mode = mode
    }

    func count(_ outcome: String) {
        calls += 1
        outcomes[outcome, default: 0] += 1
    }

    /// An honest proof is one that is sent once, with a fresh challenge and counter. It may only succeed or meet an outage.
    func record(_ verdict: Verdict?, of proof: Proof, isHonest: Bool) {
        if !isHonest { replays += 1 }
        guard let verdict else { return }
        record(verdict, in: proof.app)
        let key = String(decoding: proof.keyID, as: UTF8.self)
        if verdict.isVerified {
            if !verifiedObjects.insert(sha256(proof.object)).inserted { report(.assertionTwice, key) }
            if proof.challenge.count == Self.oneTimeChallengeLength, !spentChallenges.insert(proof.challenge).inserted {
                report(.challengeTwice, key)
            }
        } else if isHonest, !verdict.reason.isOutage, !isForgottenEnrolment(verdict.reason, of: proof) {
            report(.deviceBlamed, "\(verdict.reason.name): \(verdict.detail)")
        }
    }

    /// Redis may forget a key, or the challenge with which one was to enrol. The app's advice then cures that.
    private func isForgottenEnrolment(_ reason: Reason, of proof: Proof) -> Bool {
        guard mode.forgetsWrites else { return false }
        return reason == .keyUnknown || (reason == .challengeUnknown && proof.object.count > Self.longestAssertion)
    }

    /// Both stored policies enforce everybody, and one of them has `fail_open`.
    func record(_ verdict: Verdict, in app: String) {
        count(verdict.reason.name)
        let couldNotEnrol = verdict.reason == .noProof && verdict.detail.hasSuffix("while Redis is away")
        let isServedInOutage = app == Fleet.lenientApp && (verdict.reason.isOutage || couldNotEnrol)
        if verdict.allow, !verdict.isVerified, !isServedInOutage {
            report(.allowedAgainstPolicy, "\(verdict.reason.name) in \(app)")
        }
    }

    func report(_ violation: Violation, _ detail: String) {
        violations[violation, default: []].append(detail)
    }
}
