import AttestModel
import AttestNetworking
import AttestRedis
import AttestSimulator
import AttestStore
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Glibc
import Testing

@testable import AttestService

private func change(_ fields: PolicyField..., to configure: (inout Policy) -> Void) -> PolicyUpdate {
    var update = PolicyUpdate()
    update.fields = Set(fields)
    configure(&update.values)
    return update
}

extension Backend {
    @discardableResult
    fileprivate func update(_ change: PolicyUpdate) async throws -> Policy {
        try await rollout.update(UpdatePolicyRequest(app: "shop", change: change), for: .test)
    }

    fileprivate func admission() async throws -> ChallengeResponse {
        try await service.challenge(ChallengeRequest(app: "shop", subject: subject, purpose: .attest), for: .test)
    }
}

@Suite struct PolicyTests {
    private let start = Date(timeIntervalSince1970: 1000)

    private func ramp(to target: Double, seconds: Double) -> Policy.Ramp {
        Policy.Ramp(startPercent: 0, startedAt: start, targetPercent: target, endsAt: start + seconds)
    }

    @Test func bucketsAreThePublishedOnes() throws {
        #expect(rolloutBucket(of: try makeSubject("user-1"), inApp: "shop") == 646)
        var policy = Policy()
        policy.admitPercent = 12.5
        policy.enforcePercent = 0.07
        #expect([6, 7, 1249, 1250].map { policy.cohort(ofBucket: $0) } == [.enforced, .shadow, .shadow, .notAdmitted])
    }

    @Test func whoIsServed() {
        var policy = Policy()
        func served(_ cohort: Cohort) -> [Reason] { Reason.allCases.filter { policy.allows($0, in: cohort) } }
        #expect(served(.enforced) == [.ok])
        #expect(
            [served(.shadow), served(.notAdmitted)].allSatisfy {
                $0 == Reason.allCases.filter { ![.keyRevoked, .subjectBlocked, .quotaExceeded].contains($0) }
            })
        policy.allowsUnsupported = true
        policy.failsOpen = true
        #expect(served(.enforced) == [.ok, .unsupported, .storeUnavailable, .overloaded, .storeChanged])
    }

    @Test func aRampOutlastsOtherUpdatesAndEndsWithAdmitPercent() throws {
        let begin = change(.admitPercent, .enforcePercent, .ramp) {
            $0.admitPercent = 10
            $0.enforcePercent = 0
            $0.ramp = ramp(to: 90, seconds: 80)
        }
        let ramping = try begin.applied(to: Policy(), at: start)
        let enforced = try change(.enforcePercent) { $0.enforcePercent = 50 }.applied(to: ramping, at: start + 40)
        #expect(enforced.version == 3 && [0, 40, 60].map { enforced.at(start + $0).admitPercent } == [50, 50, 70])
        #expect(try change(.ramp) { _ in }.applied(to: enforced, at: start + 50).at(start + 99).admitPercent == 60)
        #expect(try change(.admitPercent) { $0.admitPercent = 55 }.applied(to: enforced, at: start + 50).ramp == nil)
        #expect(throws: CallFailure.self) {
            try change(.enforcePercent) { $0.enforcePercent = 51 }.applied(to: ramping, at: start + 40)
        }
    }

    @Test(arguments: [(99.0, 10.0), (101, 10), (.nan, 10), (100, 0), (100, 1e12)])
    func aRampThatFallsOrHasNoProperEndIsRefused(target: Double, seconds: Double) {
        #expect(throws: CallFailure.self) {
            try change(.ramp) { $0.ramp = ramp(to: target, seconds: seconds) }.applied(to: Policy(), at: start)
        }
    }
}

@Suite struct RolloutFlowTests {
    @Test func concurrentUpdatesFromTwoServersAllCount() async throws {
        try await withRedis { redis in
            let servers = [try await Backend(redis), try await Backend(redis)]
            var versions: [UInt64] = []
            for index in 0..<20 {
                redis.loop.spawn {
                    versions.append(
                        (try? await servers[index % 2].update(change(.failOpen) { $0.failsOpen = true }).version) ?? 0)
                }
            }
            try await eventually { versions.count == 20 }
            #expect(versions.sorted() == Array(2...21))
        }
    }

    @Test func aLostOrOlderPolicyIsWrittenBack() async throws {
        try await withRedis { redis in
            let first = try await Backend(redis)
            let newcomer = try await Backend(redis)
            try await first.update(change(.failOpen) { $0.failsOpen = true })
            try await redis.run("COPY", "attestd:shop:policy", "backup")
            let latest = try await first.update(change(.enforcePercent) { $0.enforcePercent = 0 })
            for isEmptied in [true, false] {
                if isEmptied {
                    try await redis.run("DEL", "attestd:shop:policy")
                } else {
                    try await redis.run("RENAME", "backup", "attestd:shop:policy")
                }
                #expect(await first.apps.synchronize() == nil)
                #expect(await newcomer.apps.synchronize() == nil)
                #expect(
                    try newcomer.rollout.policy(GetPolicyRequest(app: "shop"), for: .test).policy.settingsText
                        == latest.settingsText)
                let stored = try await PolicyStore(
                    redis: redis.client, keyspace: Keyspace(prefix: "attestd:", app: "shop", environment: .production)
                ).read().value
                #expect(stored?.version == 3)
            }
        }
    }

    @Test func enrolmentIsRefusedByCohortPauseAndSubject() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis) { $0.policy.admissionsPerSubjectPerHour = 1 }
            #expect(try await backend.admission().reason == .ok)
            var refusals = [try await backend.admission()]
            try await backend.update(change(.admissionsPerSecond) { $0.admissionsPerSecond = 0 })
            refusals.append(try await backend.admission())
            try await backend.update(
                change(.admitPercent, .enforcePercent) {
                    $0.admitPercent = 0
                    $0.enforcePercent = 0
                })
            refusals.append(try await backend.admission())
            #expect(refusals.map(\.reason) == [.rateLimited, .rateLimited, .notAdmitted])
            #expect(refusals.allSatisfy { $0.challenge == nil && $0.retryAfter ?? .zero >= .seconds(300) })
            #expect(
                backend.activity.admissions == [
                    .admitted: 1, .subjectLimited: 1, .paused: 1, .notAdmitted: 1,
                ])
        }
    }

    @Test func onlyFreshGenuineAssertionsDrawFromAKeysBucket() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis) {
                $0.policy.assertionsPerKeyPerMinute = 2
                $0.requiresAssertChallenge = false
            }.enrolled()
            var reasons: [Reason] = []
            for fault in [nil, .repeatedCounter, .otherKey, nil, nil, .repeatedCounter] as [AssertionFault?] {
                reasons.append(try await backend.assert(backend.assertion(fault: fault, challenge: [])))
            }
            #expect(reasons == [.ok, .counterReplayed, .signatureInvalid, .ok, .rateLimited, .counterReplayed])
        }
    }

    @Test func anOutageUnderFailOpenIsServedAndCountedAfterwards() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis) { $0.policy.failsOpen = true }.enrolled()
            let request = EvaluateRequest(app: "shop", subject: backend.subject, claimsUnsupported: false)
            #expect(try await backend.service.evaluate(request, for: .test).subjectHasKeys)
            try await redis.run("CONFIG", "SET", "requirepass", "locked")
            try await redis.run("CLIENT", "KILL", "SKIPME", "no")
            try await eventually { await backend.apps.synchronize() != nil }

            let verdict = try await backend.start(AssertRequest(backend.assertion())).value.get().verdict
            #expect(verdict.reason == .storeUnavailable && verdict.allow)
            let evaluation = try await backend.service.evaluate(request, for: .test)
            #expect(evaluation.verdict.reason == .noProof && evaluation.verdict.allow && !evaluation.subjectHasKeys)
            await backend.apps.flush()

            // A restart forgets the password.
            redis.server.process?.send(signal: SIGTERM)
            try await eventually { await backend.apps.synchronize() == nil }
            await backend.apps.flush()
            let rows = try await backend.rollout.stats(GetStatsRequest(app: "shop", window: nil), for: .test).outcomes
                .map {
                    "\($0.call) \($0.reason) \($0.count) \($0.denied)"
                }
            #expect(
                rows == ["challenge ok 2 0", "attest ok 1 0", "assert storeUnavailable 1 0", "evaluate noProof 2 1"])
        }
    }
}
