import AttestModel
import AttestNetworking
import AttestRedis
import AttestSimulator
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

@testable import AttestStore

let keyspace = Keyspace(prefix: "attestd:", app: "shop", environment: .development)

extension LiveRedis {
    var keys: KeyStore { KeyStore(redis: client, keyspace: keyspace) }
    var challenges: ChallengeStore { ChallengeStore(redis: client, keyspace: keyspace, clock: .system) }

    func issueAssertionChallenge(to subject: Subject, lifetime: Duration) -> StoreOperation<Challenge> {
        let challenge = Challenge(text: bytes("\(UUID())......."), expiresAt: Date())
        return challenges.storeToAssert(challenge, of: subject, lifetime: lifetime, in: nil)
    }

    @discardableResult
    func enrol(subject: Subject? = nil, counter: UInt32 = 0) async throws -> EnrolledKey {
        var key = EnrolledKey(
            publicKey: makeDevice().publicKey, subject: try subject ?? makeSubject(),
            attestedAt: Date(timeIntervalSince1970: 1e9))
        key.counter = counter
        #expect(try await keys.enrol(key, receipt: nil) == nil)
        return key
    }

    func advance(_ key: EnrolledKey, to counter: UInt32, window: UInt8 = 0) async -> CounterStep.Outcome {
        var step = CounterStep(of: key, to: counter)
        step.window = window
        return await take([step])[0].outcome
    }

    /// The steps are taken in one turn, and so as one batch.
    func take(_ steps: [CounterStep]) async -> [StepWaiter.Ending] {
        let store = CounterStore(redis: client, keyspace: keyspace, clock: .system) { nil }
        let waiters = steps.map { _ in StepWaiter() }
        for (step, waiter) in zip(steps, waiters) { store.take(step, for: waiter) }
        var endings: [StepWaiter.Ending] = []
        for waiter in waiters { endings.append(await waiter.ending.value) }
        return endings
    }

    func overwrite(_ key: EnrolledKey, at offset: Int, with byte: UInt8) async throws {
        _ = try await client.send(
            RedisCommand("SETRANGE").adding(keyspace.key(key.publicKey.id)).adding(offset).adding([byte])
        ).value
    }
}

final class StepWaiter: CounterStepOwner {
    typealias Ending = (outcome: CounterStep.Outcome, hasSpentChallenge: Bool)

    let ending = Promise<Ending>()

    func counterStepEnded(in outcome: CounterStep.Outcome, hasSpentChallenge: Bool) {
        #expect(!ending.isFulfilled)
        ending.fulfill((outcome, hasSpentChallenge))
    }
}

extension CounterStep {
    init(of key: EnrolledKey, to counter: UInt32, perMinute: UInt32 = 0, challenge: [UInt8]? = nil) {
        self.init(of: key.publicKey.id, heldBy: key.subject, to: counter)
        self.perMinute = perMinute
        self.challenge = challenge
    }
}

extension CounterStep.Outcome {
    var isUnknown: Bool {
        if case .unknown = self { true } else { false }
    }
}
