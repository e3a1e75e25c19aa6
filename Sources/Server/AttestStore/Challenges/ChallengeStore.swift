import AttestCrypto
package import AttestModel
package import AttestNetworking
package import AttestRedis
import AttestSupport
import FoundationEssentials

/// One app's one-time challenges. Each can be spent once, by the subject and for the purpose that it was issued for.
package struct ChallengeStore {
    private static let format = 1
    private static let randomBytes = 32
    /// The length of those bytes as base64url.
    private static let textLength = 43

    private let redis: RedisClient
    private let keyspace: Keyspace
    private let clock: WallClock

    package init(redis: RedisClient, keyspace: Keyspace, clock: WallClock) {
        self.redis = redis
        self.keyspace = keyspace
        self.clock = clock
    }

    /// A challenge to enrol is random, and belongs to no era, since the replay of an enrolment does no harm.
    package func issueToEnrol(_ subject: Subject, lifetime: Duration) -> StoreOperation<Challenge> {
        var text: [UInt8] = []
        Base64.appendForURL(secureRandomBytes(Self.randomBytes), to: &text)
        let challenge = Challenge(text: text, expiresAt: clock.now + lifetime.inSeconds)
        return StoreOperation(write(challenge, for: .attest, of: subject, lifetime: lifetime)) { _ in challenge }
    }

    /// Fails if a primary of another era has taken the challenge. A server that is still in the challenge's own era would
    /// not find it, and would blame the device.
    package func storeToAssert(_ challenge: Challenge, of subject: Subject, lifetime: Duration, in era: EraWatch?)
        -> StoreOperation<Challenge>
    {
        let pending = write(challenge, for: .assert, of: subject, lifetime: lifetime)
        return StoreOperation(pending) { (_) throws(StoreUnavailable) in
            guard era?.check(pending.answeredBy) != false else { throw .eraInDoubt }
            return challenge
        }
    }

    private func write(_ challenge: Challenge, for purpose: ChallengePurpose, of subject: Subject, lifetime: Duration)
        -> PendingReply
    {
        let command = RedisCommand("SET").adding(keyspace.challenge(challenge.text, for: purpose, of: subject))
            .adding(Self.format).adding("PX").adding(Int(lifetime.wholeMilliseconds))
        return redis.send(command.durable())
    }

    /// True for exactly one caller, if the challenge is live and was issued for this purpose and subject.
    package func spend(_ text: [UInt8], for purpose: ChallengePurpose, of subject: Subject) -> StoreOperation<Bool> {
        redis.attempt(RedisCommand("DEL").adding(name(of: text, for: purpose, of: subject)).durable())
    }

    func name(of text: [UInt8], for purpose: ChallengePurpose, of subject: Subject) -> [UInt8] {
        // Issued challenges have 43 characters. Replace any other with one that cannot exist, to bound the name.
        let text = text.count == Self.textLength ? text : [UInt8](repeating: 0, count: Self.textLength)
        return keyspace.challenge(text, for: purpose, of: subject)
    }
}
