import AttestModel
import AttestStore
import AttestVerifier
import FoundationEssentials

/// What the steps of an `Assert` have found out so far. `verdict` turns that into the outcome, and touches nothing.
final class AssertionFacts {
    typealias KeyLookup = Result<EnrolledKey?, StoreUnavailable>

    /// What the request claims, and the limits that a refusal quotes.
    struct Claim {
        let keyID: KeyID
        let subject: Subject
        let challenge: [UInt8]
        let rules: AppRules
        let assertionsPerMinute: UInt32
    }

    enum Key {
        case unread
        /// Only the public key is known. That says nothing of whose it is, or whether it may be used.
        case cached(PublicKey)
        /// The record was read before the signature was checked.
        case readFirst(KeyLookup)
        /// The public key was cached, and the record was read because the assertion had failed.
        case readAfterwards(KeyLookup)
    }

    enum ChallengeState: Equatable {
        case live
        /// It has expired, was used before or was never issued to this subject.
        case invalid
        case ended(at: Date)
        case unknown(StoreUnavailable)
    }

    struct Accepted {
        let keyID: KeyID
        let assertion: VerifiedAssertion
        let risk: Risk?
    }

    let claim: Claim
    var key: Key
    /// Nil if the assertion was well formed, but there was no usable key to check it with.
    var signature: Result<VerifiedAssertion, Unverified>?
    /// It stays live if the proof has no challenge, or nothing has judged it.
    var challenge = ChallengeState.live
    /// Nil if the assertion failed before its counter was offered to Redis.
    var counter: CounterStep.Outcome?

    init(claim: Claim, key: Key) {
        self.claim = claim
        self.key = key
    }

    /// The first failure in this order wins. A refusal that is certain comes before a write of unknown outcome.
    func verdict() throws(Unverified) -> Accepted {
        if wasShed { throw .overloaded }
        // Junk is malformed whatever Redis said, or whether it said anything.
        if case .failure(let failure) = signature, failure.reason == .malformed { throw failure }
        if let lookup { _ = try usableKey(in: lookup) }
        guard let assertion = try signature?.get() else { throw .abandoned }

        switch (counter, challenge) {
        case (.keyRevoked, _):
            throw .keyRevoked(claim.keyID)
        case (.subjectBlocked, _):
            throw .subjectBlocked
        case (.keyGone, _):
            // If a later read found the key, report an outage. KEY_UNKNOWN would make the app discard a key that
            // Redis still has.
            guard case .readAfterwards = key else { throw .keyUnknown(claim.keyID, in: claim.rules.settings) }
            throw .outage(StoreUnavailable("the key changed while the assertion was being checked"))
        case (_, .invalid):
            throw .challengeUnknown(claim.challenge, for: .assert)
        case (.replayed(let highest), _):
            throw .counterReplayed(assertion.counter, highest: highest, window: claim.rules.settings.counterWindow)
        case (.rateLimited(let wait), _):
            throw .rateLimited(of: "the key's assertions", perMinute: claim.assertionsPerMinute, wait: wait)
        case (.unknown(let outage), _), (_, .unknown(let outage)):
            throw .outage(outage)
        case (_, .ended(let at)):
            throw .storeChanged(at: at)
        case (.accepted(let risk), .live):
            return Accepted(keyID: claim.keyID, assertion: assertion, risk: risk)
        case (nil, .live):
            throw .abandoned
        }
    }

    /// The key's record, if it has been read and this subject may use it.
    var usableKey: EnrolledKey? {
        guard let lookup else { return nil }
        return try? usableKey(in: lookup)
    }

    /// True if a refusal must wait for the key's record, so that it is the one that a read at the start would give.
    var refusalNeedsKeyRecord: Bool {
        guard case .cached = key else { return false }
        return !isKeyVouchedFor && !wasRedisSilent && !wasShed
    }

    /// The history in which a failure is kept.
    var group: FailureStore.Group {
        if isKeyVouchedFor || wasRedisSilent { return .keyHolders }
        guard case .success(let key?) = lookup, key.subject == claim.subject else { return .strangers }
        return .keyHolders
    }

    private var lookup: KeyLookup? {
        switch key {
        case .unread, .cached: nil
        case .readFirst(let lookup), .readAfterwards(let lookup): lookup
        }
    }

    private var wasShed: Bool {
        if case .failure(.overloaded) = signature { true } else { false }
    }

    private var isKeyVouchedFor: Bool {
        counter?.vouchesForKey == true
    }

    /// A Redis that has just left the counter's step unanswered is not asked a second time.
    private var wasRedisSilent: Bool {
        guard case .unknown(let outage) = counter else { return false }
        return !outage.wasAnswered
    }

    private func usableKey(in lookup: KeyLookup) throws(Unverified) -> EnrolledKey {
        guard let key = try lookup.known() else { throw .keyUnknown(claim.keyID, in: claim.rules.settings) }
        try key.checkUsable(as: claim.keyID, by: claim.subject)
        return key
    }
}
