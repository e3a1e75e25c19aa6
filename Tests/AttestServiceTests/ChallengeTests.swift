import AttestModel
import AttestNetworking
import AttestRedis
import AttestSimulator
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

@testable import AttestService
@testable import AttestStore

private let eraName = "attestd:@era:{attestd:@challenge-secrets}"

private func known(_ era: Era) -> KnownEra {
    KnownEra(era, watch: EraWatch(of: era, trustingConnectionsBefore: nil))
}

private func era(ending earlier: Era..., at now: Date = Date()) -> Era {
    Era(ending: earlier, because: .primaryChanged, primaries: [1: 2, 3: 4], at: now)
}

extension ChallengeSigner.Standing {
    fileprivate var isLive: Bool {
        if case .live = self { true } else { false }
    }
}

@Suite struct ChallengeSignerTests {
    private func signer(of app: String, in environment: AppEnvironment) -> ChallengeSigner {
        var settings = AppSettings(name: app, appID: testAppID)
        settings.environment = environment
        return ChallengeSigner(scope: AppRules(settings).scope)
    }

    @Test(arguments: [ChallengeSigner.Kind.reusable, .oneTime])
    func itHoldsOnlyForItsAppEnvironmentSubjectAndTime(kind: ChallengeSigner.Kind) throws {
        let current = known(era())
        let own = signer(of: "shop", in: .production)
        let subject = try makeSubject()
        let now = Date()
        let text = own.issue(kind, to: subject, under: current.era.signingSecret, until: now + 60).text
        #expect(ChallengeSigner.Kind(of: text) == kind)
        #expect(own.check(text, as: kind, of: subject, in: current, at: now + 59).isLive)
        #expect(!own.check(text, as: kind, of: subject, in: current, at: now + 61).isLive)
        #expect(try !own.check(text, as: kind, of: makeSubject(), in: current, at: now).isLive)
        for other in [signer(of: "other", in: .production), signer(of: "shop", in: .development)] {
            #expect(!other.check(text, as: kind, of: subject, in: current, at: now).isLive)
        }
        for position in text.indices {
            for byte in bytes("A-+/ =") where byte != text[position] {
                var altered = text
                altered[position] = byte
                #expect(!own.check(altered, as: kind, of: subject, in: current, at: now).isLive)
            }
        }
    }
}

@Suite struct EraRecordTests {
    @Test func aRecordIsBoundedAndReadsBackAndNoDamagedOneTraps() throws {
        var current = era()
        for step in 0..<100 {
            let earlier = current
            // The clock stands still, and even so each era is later than the last.
            current =
                step.isMultiple(of: 3)
                ? era(ending: earlier, at: earlier.beganAt)
                : earlier.rotated(at: Date(), acceptingOldUntil: Date() + 60)
            #expect(current.follows(earlier) && !earlier.follows(current))
            #expect(current.signingSecret.madeAt > earlier.signingSecret.madeAt)
            #expect(current.entries.count { $0.fate == .live } == 1)
        }
        #expect(current.entries.count == 32)
        #expect(try Era(record: current.record).record == current.record)
        for length in 0..<90 {
            #expect(throws: StoreUnavailable.self) { try Era(record: Array(current.record.prefix(length))) }
        }
    }

    @Test func anEndOutranksARotationsGraceAndKeepsItsFirstTime() {
        let start = Date(timeIntervalSince1970: 1e9)
        let rotated = era(at: start).rotated(at: start + 1, acceptingOldUntil: start + 300)
        let third = era(ending: era(ending: rotated, at: start + 2), at: start + 3)
        #expect(
            third.entries.map(\.fate) == [.live, .ended(at: start + 3), .ended(at: start + 2), .ended(at: start + 2)])
    }
}

@Suite struct EraTests {
    @Test(arguments: [true, false]) func aLostEraIsNotBroughtBack(isReusable: Bool) async throws {
        try await withRedis { redis in
            let veteran = try await Backend(redis).enrolled()
            let old = try await veteran.challenge(for: .assert, isReusable: isReusable)
            try await redis.run("DEL", eraName, "attestd:@challenge-secrets", "attestd:@challenge-rotation")
            let newcomer = try await Backend(redis)
            newcomer.subject = veteran.subject
            await veteran.apps.synchronize()
            await newcomer.apps.synchronize()
            #expect(veteran.losses.lastReportedAt != nil)
            for server in [veteran, newcomer] {
                #expect(try await server.assert(veteran.assertion(challenge: old)) == .storeChanged)
                let new = try await newcomer.challenge(for: .assert, isReusable: isReusable)
                #expect(try await server.assert(veteran.assertion(challenge: new)) == .ok)
            }
        }
    }

    @Test func aServerThatHasJustEndedAnEraWaitsForTheOthersSecrets() async throws {
        try await withRedis { redis in
            let veteran = try await Backend(redis).enrolled()
            let proof = try await veteran.assertion(challenge: veteran.challenge(for: .assert, isReusable: true))
            try await redis.run("DEL", eraName, "attestd:@challenge-secrets", "attestd:@challenge-rotation")
            let newcomer = try await Backend(redis)
            try await redis.run("DEL", eraName)
            await newcomer.apps.synchronize()
            let outcome = try newcomer.start(AssertRequest(proof))
            await redis.loop.sleep(for: .milliseconds(100))
            await veteran.apps.synchronize()
            #expect(try await outcome.value.get().verdict.reason == .storeChanged)
        }
    }

    @Test func aStaleProofIsServedOnceUnderFailOpenAndNeverWithARevokedKey() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis) { $0.policy.failsOpen = true }.enrolled()
            let old = try await backend.challenge(for: .assert, isReusable: true)
            try await redis.run("DEL", eraName)
            await backend.apps.synchronize()
            let request = AssertRequest(try await backend.assertion(challenge: old))
            let first = try await backend.start(request).value.get().verdict
            let again = try await backend.start(request).value.get().verdict
            #expect(first.reason == .storeChanged && first.allow && first.staleFor != nil)
            #expect(again.reason == .counterReplayed && !again.allow)
            try await backend.revoke()
            #expect(try await backend.assert(backend.assertion(challenge: old)) == .keyRevoked)
        }
    }

    @Test func aFallenCountStaysLowUntilEveryServerHasSeenIt() async throws {
        try await withRedis { redis in
            let first = try await Backend(redis).enrolled()
            let second = try await Backend(redis)
            let old = try await first.challenge(for: .assert, isReusable: true)
            #expect(try await first.assert(first.assertion(challenge: old)) == .ok)
            await second.apps.synchronize()
            try await redis.run("DECR", "attestd:@runs")
            for server in [first, second] {
                #expect(try await server.assert(first.assertion(challenge: old)) == .storeChanged)
                #expect(server.losses.endedEras == [.writeLost: 1])
            }
        }
    }

    @Test func aServerThatCouldNotStoreAnEraBlamesNoDevice() async throws {
        try await withRedis { redis in
            let owner = try await Backend(redis).enrolled()
            try await redis.run("DEL", eraName)
            try await redis.run("CONFIG", "SET", "maxmemory", "1")
            let first = try await Backend(redis)
            let second = try await Backend(redis)
            first.subject = owner.subject
            let challenge = try await first.challenge(for: .assert, isReusable: true)
            #expect(try await second.assert(owner.assertion(challenge: challenge)) == .storeUnavailable)

            try await redis.run("CONFIG", "SET", "maxmemory", "0")
            await first.apps.synchronize()
            #expect(try await second.assert(owner.assertion(challenge: challenge)) == .storeChanged)
        }
    }

    @Test func aServerWithoutAnEraAsksRedisBeforeItMakesOneUp() async throws {
        try await withRedis { redis in
            try await redis.run("CONFIG", "SET", "maxmemory", "1")
            let late = try await Backend(redis)
            try await redis.run("CONFIG", "SET", "maxmemory", "0")
            let owner = try await Backend(redis).enrolled()
            late.subject = owner.subject
            let challenge = try await late.challenge(for: .assert, isReusable: true)
            #expect(try await owner.assert(owner.assertion(challenge: challenge)) == .ok)
        }
    }

    @Test func challengesOfAnInventedSecretShareTheirReadsAndAreRefused() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis).enrolled()
            let foreign = try await Backend(redis, prefix: "other:").challenge(for: .assert, isReusable: true)
            #expect(try await backend.assert(backend.assertion(challenge: foreign)) == .challengeUnknown)

            let isFinished = Promise<Void>()
            try await redis.commandsRun()
            for number in 1...500 {
                backend.apps.lane.eras.afterNextRead { _ in if number == 500 { isFinished.fulfill(()) } }
            }
            await isFinished.value
            #expect(try await redis.commandsRun()["get"] == 4)
        }
    }
}

/// The records are written here byte by byte, as a server that knows no eras writes them.
@Suite struct SecretListTests {
    private func set(_ name: String, to record: [UInt8], in redis: LiveRedis) async throws {
        _ = try await redis.client.send(RedisCommand("SET").adding("attestd:@challenge-\(name)").adding(record)).value
    }

    private func milliseconds(_ date: Date) -> [UInt8] {
        Array(ChallengeSecret(madeAt: date).record.prefix(6))
    }

    @Test func theFirstEraAcceptsTheListsChallengesAndPutsItsOwnSecretFirstInLine() async throws {
        try await withRedis { redis in
            let earlier = ChallengeSecret(madeAt: Date() - 86400)
            try await set("secrets", to: [1] + earlier.record, in: redis)
            let backend = try await Backend(redis).enrolled()
            let signer = ChallengeSigner(scope: backend.apps.all[0].rules.scope)
            let challenge = signer.issue(.reusable, to: backend.subject, under: earlier, until: Date() + 60)
            #expect(try await backend.assert(backend.assertion(challenge: challenge.text)) == .ok)

            let signing = backend.apps.lane.eras.signingSecret
            #expect(
                try await redis.run("GET", "attestd:@challenge-secrets")
                    == .bytes([1] + earlier.record + signing.record))
            #expect(
                try await redis.run("GETRANGE", "attestd:@challenge-rotation", "1", "6")
                    == .bytes(milliseconds(signing.madeAt)))
        }
    }

    @Test func aRotationInTheListRetiresTheErasSecret() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis).enrolled()
            let old = try await backend.challenge(for: .assert, isReusable: true)
            try await set("rotation", to: [1] + milliseconds(Date() + 1) + milliseconds(Date() - 1), in: redis)
            await backend.apps.synchronize()
            let signing = backend.apps.lane.eras.signingSecret
            await backend.apps.synchronize()
            #expect(backend.apps.lane.eras.signingSecret == signing)
            #expect(try await backend.assert(backend.assertion(challenge: old)) == .challengeUnknown)
            #expect(try await backend.assert(backend.assertion()) == .ok)
        }
    }
}

@Suite struct SecretRotationTests {
    @Test(arguments: [(false, Reason.ok), (true, .challengeUnknown)])
    func everyServerMovesToTheNewSecret(isImmediate: Bool, fateOfOld: Reason) async throws {
        try await withRedis { redis in
            let first = try await Backend(redis).enrolled()
            let second = try await Backend(redis)
            second.subject = first.subject
            let old = try await second.challenge(for: .assert, isReusable: true)

            let request = RotateSecretRequest(isImmediate: isImmediate, note: "")
            _ = try await first.keys.rotateChallengeSecret(request, for: .test)
            let new = try await first.challenge(for: .assert, isReusable: true)
            let idOfSecret = 2..<5
            #expect(new[idOfSecret] != old[idOfSecret])
            #expect(try await second.assert(first.assertion(challenge: new)) == .ok)
            #expect(try await second.challenge(for: .assert, isReusable: true)[idOfSecret] == new[idOfSecret])
            #expect(try await second.assert(first.assertion(challenge: old)) == fateOfOld)
        }
    }

    @Test func aCallerWithOnlySomeAppsMayNotRotate() async throws {
        try await withRedis { redis in
            let call = CallContext(caller: Caller(name: "c", apps: ["shop"]), peer: nil, lifetime: CallLifetime())
            let refusal = CallFailure.permissionDenied("all apps share the secret, and caller \"c\" has only some")
            let keys = try await Backend(redis).keys
            await #expect(throws: refusal) {
                try await keys.rotateChallengeSecret(RotateSecretRequest(isImmediate: true, note: ""), for: call)
            }
        }
    }
}
