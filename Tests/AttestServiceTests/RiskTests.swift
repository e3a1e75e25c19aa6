import AttestCrypto
import AttestHTTP
import AttestModel
import AttestNetworking
import AttestRedis
import AttestService
import AttestSimulator
import AttestStore
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

private let queue = "attestd:shop:dev:refresh-queue:{shop}"

extension LiveRedis {
    fileprivate func queued(dueInHours hours: ClosedRange<Double>) async throws -> RedisReply {
        let bounds = [hours.lowerBound, hours.upperBound].map { "\((Date().timeIntervalSince1970 + $0 * 3600) * 1000)" }
        return try await run("ZCOUNT", queue, bounds[0], bounds[1])
    }
}

@Suite struct RiskTests {
    /// The refresher starts after the enrolment, as after a restart.
    @Test func aNewKeyIsRefreshedThroughThrottlingAndThenWaitsADay() async throws {
        try await withRedis { redis in
            let apple = try LoopbackApple(refreshesPerSecond: 50)
            let backend = try await Backend(redis) { $0.apple = apple.settings }.enrolled()
            apple.force([HTTPReply(429)])
            let refresher = try #require(RiskRefresher.start(for: backend.apps, on: redis.loop).first)
            try await eventually { backend.activity.refreshes[.refreshed] == 1 }
            await refresher.stop()
            #expect(backend.activity.refreshes == [.failed: 1, .refreshed: 1] && apple.requests.count == 2)
            #expect(try await redis.queued(dueInHours: 23.9...24.1) == .integer(1))
            #expect(try await backend.start(AssertRequest(backend.assertion())).value.get().risk?.metric == 1)
        }
    }

    @Test func aKeyLeavesTheQueueAtNoDataOrExpiry() async throws {
        try await withRedis { redis in
            let apple = try LoopbackApple(refreshesPerSecond: 50)
            let backend = try await Backend(redis) { $0.apple = apple.settings }
            let rows = try [29.0, 91].map { days in
                let device = makeDevice()
                return try row(device) {
                    $0.receipt = device.refreshedReceipt(riskMetric: 2, at: Date() - days * 86400)
                }
            }
            #expect(try await backend.importKeys(rows).importedCount == 2)
            let refresher = try #require(RiskRefresher.start(for: backend.apps, on: redis.loop).first)
            try await eventually { backend.activity.refreshes == [.noData: 1, .nothingToRedeem: 1] }
            await refresher.stop()
            #expect(apple.requests.count == 1)
            #expect(try await redis.names(matching: queue).isEmpty)
        }
    }

    @Test(arguments: [HTTPReply(404), HTTPReply(404, "<h1>Not Found</h1>"), HTTPReply(400, "Incorrect Environment")])
    func aWrongURLTakesNoKeyOffTheSchedule(reply: HTTPReply) async throws {
        try await withRedis { redis in
            let apple = try LoopbackApple(refreshesPerSecond: 50)
            let backend = try await Backend(redis) { $0.apple = apple.settings }.enrolled()
            apple.force([reply])
            let refresher = try #require(RiskRefresher.start(for: backend.apps, on: redis.loop).first)
            try await eventually { backend.activity.refreshes == [.failed: 1] }
            await refresher.stop()
            #expect(try await redis.queued(dueInHours: 0.9...24.1) == .integer(1))
        }
    }

    @Test(arguments: [.untrustedSigner, .otherApp, .otherKey, .old] as [ReceiptFault])
    func aReceiptThatDoesNotVerifyReplacesNothing(fault: ReceiptFault) async throws {
        try await withRedis { redis in
            let apple = try LoopbackApple()
            let backend = try await Backend(redis) { $0.apple = apple.settings }.enrolled()
            let before = try await backend.exportPages()
            apple.force([HTTPReply(200, Base64.encode(backend.device.refreshedReceipt(riskMetric: 5, fault: fault)))])
            let failure = await #expect(throws: CallFailure.self) {
                try await backend.apple.refreshRisk(
                    RefreshRiskRequest(app: "shop", keyID: backend.device.publicKey.id), for: .test)
            }
            #expect("\(failure.map { "\($0)" } ?? "")".contains("does not verify"))
            #expect(try await backend.exportPages() == before)
        }
    }

    @Test func anOfferKeepsTheOtherBitAndIsNotSpentForACallerWhoHasGone() async throws {
        try await withRedis { redis in
            let standIn = try LoopbackApple()
            let apple = try await Backend(redis) { $0.apple = standIn.settings }.apple
            let device = DeviceTokenRequest(app: "shop", token: simulatedDeviceToken(of: "a"))
            let call = CallLifetime()
            let gone = CallLifetime()
            gone.end()
            func claim(for call: CallLifetime) async throws -> OfferClaim {
                try await apple.claimOffer(
                    ClaimOfferRequest(device, bit: 1, resetAfterMonths: 1), for: .test(lasting: call))
            }
            #expect(try await apple.updateBits(UpdateBitsRequest(device, bit0: true, bit1: nil), for: .test) == .valid)
            await #expect(throws: CallFailure.self) { try await claim(for: gone) }
            let claims = [try await claim(for: call), try await claim(for: call)]
            #expect(claims == [.granted, .alreadyClaimed])
            guard case .bits(let bits) = try await apple.queryBits(device, for: .test) else {
                Issue.record("the token was refused")
                return
            }
            #expect(bits.bit0 && bits.bit1 && standIn.requests.count == 9)
        }
    }
}
