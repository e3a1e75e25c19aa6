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

@Suite struct UnreadPolicyTests {
    @Test func nothingThatDependsOnThePolicyIsAnsweredBeforeItIsRead() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis, readsPolicy: false)
            let refusal = CallFailure.unavailable("this server has not yet read the policy of app \"shop\" from Redis")
            let junk = try await backend.assertion(challenge: bytes("junk"))
            let evaluation = EvaluateRequest(app: "shop", subject: backend.subject, claimsUnsupported: false)
            await #expect(throws: refusal) { try await backend.assert(junk) }
            await #expect(throws: refusal) { try await backend.attest(junk) }
            await #expect(throws: refusal) { try await backend.challenge(for: .assert) }
            await #expect(throws: refusal) { try await backend.service.evaluate(evaluation, for: .test) }
            await #expect(throws: refusal) {
                try await backend.keys.explain(SubjectRequest(app: "shop", subject: backend.subject), for: .test)
            }
            #expect(throws: refusal) { try backend.rollout.policy(GetPolicyRequest(app: "shop"), for: .test) }
            await backend.apps.synchronize()
            #expect(try await backend.service.evaluate(evaluation, for: .test).verdict.reason == .noProof)
        }
    }
}

@Suite struct BoundTests {
    @Test func aSubjectsBucketRefillsAndTakesNoMemoryOnceFull() throws {
        let limiter = MinuteLimiter()
        let subject = try makeSubject()
        let start = Moment.now
        let waits = (0..<4).map { _ in limiter.draw(for: subject, perMinute: 3, at: start) }
        #expect(waits == [nil, nil, nil, .seconds(20)])
        #expect(try limiter.draw(for: makeSubject(), perMinute: 3, at: start) == nil)
        #expect(limiter.draw(for: subject, perMinute: 3, at: start + .seconds(20)) == nil)
        #expect(limiter.bucketCount == 1)
    }

    @Test func replaysThatAskForTheNextChallengeStoreNoMoreThanTheLimit() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis) { $0.challengesPerSubjectPerMinute = 2 }.enrolled()
            let request = AssertRequest(try await backend.assertion(), wantsNextChallenge: true)
            for _ in 0..<10 { _ = try await backend.start(request).value }
            #expect(try await redis.names(matching: "*:assert:*").count == 1)
        }
    }

    @Test func aBucketRefillsAtOnceAfterTheClockGoesBack() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis) { $0.policy.admissionsPerSecond = 10 }
            let emptyUntilTomorrow = """
                redis.call('SET', KEYS[1], struct.pack('>Bdd', 1, 0, redis.call('TIME')[1] + 86400), 'EX', 86400)
                """
            try await redis.run("EVAL", emptyUntilTomorrow, "1", "attestd:shop:admissions")
            let request = ChallengeRequest(app: "shop", subject: backend.subject, purpose: .attest)
            #expect(try await backend.service.challenge(request, for: .test).reason == .rateLimited)
            try await eventually { try await backend.service.challenge(request, for: .test).reason == .ok }
        }
    }

    @Test func anUnreadableRateBucketFailsOnlyItsOwnAssertion() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis) { $0.policy.assertionsPerKeyPerMinute = 60 }
            var requests: [AssertRequest] = []
            for _ in 0..<5 {
                backend.device = makeDevice()
                requests.append(AssertRequest(try await backend.enrolled().assertion()))
            }
            let keyspace = Keyspace(prefix: "attestd:", app: "shop", environment: .development)
            let bucket = keyspace.assertions(of: try KeyID(base64: requests[2].proof.keyID))
            try await redis.run("LPUSH", String(decoding: bucket, as: UTF8.self), "a list")
            var reasons: [Reason] = []
            for outcome in try requests.map({ try backend.start($0) }) {
                reasons.append(try await outcome.value.get().verdict.reason)
            }
            #expect(reasons == [.ok, .ok, .storeUnavailable, .ok, .ok])
        }
    }

    @Test func anExportPassesOverRecordsThatCannotBeRead() async throws {
        try await withRedis { redis in
            var ids: [KeyID] = []
            for _ in 0..<4 { ids.append(try await Backend(redis).enrolled().device.publicKey.id) }
            let keyspace = Keyspace(prefix: "attestd:", app: "shop", environment: .development)
            func text(_ name: [UInt8]) -> String { String(decoding: name, as: UTF8.self) }
            try await redis.run("SET", text(keyspace.key(ids[0])), "\u{9} a later format")
            try await redis.run("DEL", text(keyspace.key(ids[1])))
            try await redis.run("LPUSH", text(keyspace.key(ids[1])), "a list")
            try await redis.run("SET", text(keyspace.receipt(ids[2])), "")

            let page = try await Backend(redis).keys.exportKeys(
                ExportKeysRequest(app: "shop", pageToken: ""), for: .test)
            let hasReceipt = Dictionary(uniqueKeysWithValues: page.keys.map { (text($0.keyID), !$0.receipt.isEmpty) })
            #expect(hasReceipt == ["\(ids[2])": false, "\(ids[3])": true])
            #expect(page.unreadable.count == 3)
            #expect(ids.prefix(3).allSatisfy { id in page.unreadable.contains { $0.contains("\(id)") } })
        }
    }
}

@Suite struct CallerTests {
    @Test func theServiceItselfKeepsACallerToItsApps() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis)
            let call = CallContext(caller: Caller(name: "c", apps: ["other"]), peer: nil, lifetime: CallLifetime())
            let refusal = CallFailure.permissionDenied("caller \"c\" may not use app \"shop\"")
            let device = DeviceTokenRequest(app: "shop", token: "t")
            await #expect(throws: refusal) {
                try await backend.keys.delete(DeleteSubjectRequest(app: "shop", subject: backend.subject), for: call)
            }
            await #expect(throws: refusal) { try await backend.apple.validate(device, for: call) }
            #expect(throws: refusal) { try backend.rollout.policy(GetPolicyRequest(app: "shop"), for: call) }
            #expect(backend.rollout.listApps(ListAppsRequest(), for: call).apps.isEmpty)
        }
    }
}
