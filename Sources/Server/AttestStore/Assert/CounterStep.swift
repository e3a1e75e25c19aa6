package import AttestModel
package import AttestVerifier

/// The last step of a verified assertion: Redis judges the key and the counter, and uses the counter up, atomically.
package struct CounterStep {
    package enum Outcome: Equatable, Sendable {
        case accepted(risk: Risk?)
        case replayed(highest: UInt32)
        /// The counter was fresh, and is now used.
        case rateLimited(wait: Duration)
        case keyRevoked
        case subjectBlocked
        /// There is no such key, or it is another subject's.
        case keyGone
        case unknown(StoreUnavailable)

        /// Whether Redis has said that the key is enrolled for the subject, and neither revoked nor blocked.
        package var vouchesForKey: Bool {
            switch self {
            case .accepted, .replayed, .rateLimited: true
            case .keyRevoked, .subjectBlocked, .keyGone, .unknown: false
            }
        }
    }

    let id: KeyID
    package let subject: Subject
    let counter: UInt32
    /// A counter is accepted at most once, if it is above the highest or at most this far below it.
    package var window: UInt8 = 0
    /// Unless it is 0, a fresh counter also draws from the key's bucket.
    package var perMinute: UInt32 = 0
    /// A one-time challenge, which is spent with the counter where the two can go in one script.
    package var challenge: [UInt8]?

    package init(of id: KeyID, heldBy subject: Subject, to counter: UInt32) {
        self.id = id
        self.subject = subject
        self.counter = counter
    }
}

/// Whoever waits for a step.
package protocol CounterStepOwner: AnyObject {
    /// A challenge that the step has not spent may still be live, so only `ChallengeStore` can refuse it.
    func counterStepEnded(in outcome: CounterStep.Outcome, hasSpentChallenge: Bool)
}
