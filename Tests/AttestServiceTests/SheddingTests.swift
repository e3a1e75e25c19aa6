import AttestModel
import AttestNetworking
import AttestTestSupport
import Dispatch
import Testing

@testable import AttestService

@Suite struct SheddingTests {
    @Test func theWaitLimitIsShortInACrowdAndEndsWithTheCallersTime() {
        let limit = WaitLimit(usual: .milliseconds(500), short: .milliseconds(50), shortBeyond: 1024)
        #expect(!limit.isExceeded(by: .milliseconds(499), callsInProgress: 1023, timeLeft: .seconds(9)))
        #expect(limit.isExceeded(by: .milliseconds(501), callsInProgress: 1023, timeLeft: .seconds(9)))
        #expect(!limit.isExceeded(by: .milliseconds(49), callsInProgress: 1024, timeLeft: nil))
        #expect(limit.isExceeded(by: .milliseconds(51), callsInProgress: 1024, timeLeft: nil))
        #expect(limit.isExceeded(by: .milliseconds(21), callsInProgress: 40, timeLeft: .milliseconds(20)))
    }

    @Test(arguments: [(100.0, false, false), (0, false, true), (100, true, true)])
    func aCheckWithoutCapacityIsDecidedByThePolicy(enforcePercent: Double, failsOpen: Bool, isServed: Bool) async throws
    {
        try await withRedis { redis in
            var limits = LoadShedder.Limits()
            limits.otherCalls = 0
            limits.attestations = 0
            let backend = try await Backend(redis, limits: limits) { app in
                app.policy.enforcePercent = enforcePercent
                app.policy.failsOpen = failsOpen
            }
            var signed = AppHeaders()
            signed.assertion = [1]
            var withToken = AppHeaders()
            withToken.token = [1]
            try await redis.commandsRun()
            for headers in [AppHeaders(), signed, withToken] {
                let response = try await backend.check("GET", "/feed", headers).value.get()
                #expect(response.verdict?.reason == .overloaded && response.advice == .retryLater)
                #expect(response.answer == (isServed ? nil : .denial))
            }
            for call in ["admission", "challenge", "enrol"] {
                let response = try await backend.check("POST", "/app-attest/\(call)").value.get()
                #expect(response.answer?.status == 503 && response.advice == .retryLater)
            }
            #expect(try await redis.commandsRun().keys.allSatisfy { $0 == "info" })
        }
    }

    @Test func aCheckThatNoWorkerBeginsInTimeIsOverloadedAndSpendsNothing() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis).enrolled()
            let proof = try await backend.assertion()
            let app = try backend.apps.named("shop", for: .test)
            let outcome = Promise<Result<AssertFlow.Outcome, CallFailure>>()
            AssertFlow.start(
                proof, with: AssertFlow.Extras(), in: app, scope: RequestScope(call: .assert, subject: backend.subject),
                for: CallLifetime(), holding: try #require(Permit(from: Budget(1))), startBy: .now,
                completion: outcome.fulfill)
            #expect(try await outcome.value.get().verdict.reason == .overloaded)
            #expect(try await backend.assert(proof) == .ok)
        }
    }

    @Test func callsAreRefusedWhileOthersHaveWaitedTooLongAndSpendNothing() async throws {
        try await withRedis { redis in
            var limits = LoadShedder.Limits()
            limits.waitOfOtherCalls.usual = .milliseconds(1)
            let backend = try await Backend(redis, limits: limits).enrolled()
            let replay = AssertRequest(try await backend.assertion())
            #expect(try await backend.assert(replay.proof) == .ok)
            let late = AssertRequest(try await backend.assertion())

            let release = DispatchSemaphore(value: 0)
            for _ in 0..<2 { backend.apps.lane.pool.start(.light) { release.wait() } }
            let burst = try (0..<40).map { _ in try backend.start(replay) }
            // A job's wait begins when it is handed over, at the end of the turn in which it is submitted.
            try await eventually { backend.apps.lane.pool.queueDepth >= 40 }
            await redis.loop.finishTurn()
            await redis.loop.sleep(for: .milliseconds(20))
            #expect(throws: CallFailure.overloaded) { try backend.start(late) }
            #expect(backend.service.shedder.refusalsForWaiting == 1 && backend.service.shedder.otherCalls.inUse == 40)

            for _ in 0..<2 { release.signal() }
            for outcome in burst { _ = await outcome.value }
            #expect(try await backend.assert(late.proof) == .ok)
        }
    }
}
