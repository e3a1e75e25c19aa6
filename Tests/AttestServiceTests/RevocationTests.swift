import AttestModel
import AttestNetworking
import AttestStore
import AttestTestSupport
import FoundationEssentials
import Testing

@testable import AttestService

extension RevocationFollower {
    fileprivate init(log: RevocationLog, known: Revocations) {
        self.init(log: log, known: known, clock: .system, serverLog: .silent)
    }
}

@Suite struct RevocationTests {
    private static let rules = AppRules(AppSettings(name: "shop", appID: testAppID))

    private static func holders(_ count: Int) throws -> [Holder] {
        try (0..<count).map { Holder(try makeSubject("subject \($0)").tag, in: rules) }
    }

    @Test func pastTheBoundOldTokensAreNoLongerVouchedFor() async throws {
        try await withRedis { redis in
            let log = RevocationLog(redis: redis.client, prefix: "p:", capacity: 10)
            let running = RevocationFollower(log: log, known: Revocations(capacity: 10))
            let issuedAt = Int(Date().timeIntervalSince1970)
            let holders = try Self.holders(11)
            for holder in holders {
                #expect(running.known.covers(tokenIssuedAt: issuedAt))
                try await log.add(holder: holder.number, isRevoked: true)
                try await running.synchronize()
            }
            let starting = RevocationFollower(log: log, known: Revocations(capacity: 10))
            try await starting.synchronize()
            for known in [running.known, starting.known] {
                #expect(holders.map(known.isRevoked) == [false] + Array(repeating: true, count: 10))
                #expect(!known.covers(tokenIssuedAt: issuedAt))
                #expect(known.covers(tokenIssuedAt: Int(Date().timeIntervalSince1970) + 2))
            }
        }
    }

    @Test func aServerKeepsWhatItKnewAndReadsOnAfterRedisLosesTheLog() async throws {
        try await withRedis { redis in
            let log = RevocationLog(redis: redis.client, prefix: "p:", capacity: 10_000)
            let follower = RevocationFollower(log: log, known: Revocations(capacity: 10_000))
            let holders = try Self.holders(4500)
            for holder in holders.dropLast() { try await log.add(holder: holder.number, isRevoked: true) }
            try await follower.synchronize()
            try await redis.run("FLUSHALL")
            try await log.add(holder: holders[4499].number, isRevoked: true)
            try await log.add(holder: holders[0].number, isRevoked: false)
            try await follower.synchronize()
            #expect(holders.filter { !follower.known.isRevoked($0) } == [holders[0]])
            #expect(follower.known.covers(tokenIssuedAt: 0))
        }
    }

    @Test func racingBlocksLiftsAndLinksLeaveInstallationsAsTheirAccountIs() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis)
            var random = SeededGenerator(seed: 23)
            for _ in 0..<30 {
                let account = try makeSubject()
                let installations = try (0..<6).map { _ in try makeSubject() }
                let lifts = installations.map { _ in Bool.random(using: &random) }
                await redis.loop.forEachConcurrently(Array(0..<12).shuffled(using: &random)) { task in
                    let link = LinkAccountRequest(app: "shop", installation: installations[task / 2], account: account)
                    if task.isMultiple(of: 2) {
                        #expect((try? await backend.service.linkAccount(link, for: .test)) != nil)
                    } else {
                        #expect(
                            (try? await backend.block(account, lifts: lifts[task / 2])) != nil)
                    }
                }
                var areBlocked: Set<Bool> = []
                for subject in [account] + installations {
                    let facts = try await backend.keys.explain(
                        SubjectRequest(app: "shop", subject: subject), for: .test)
                    areBlocked.insert(facts.block != nil)
                }
                #expect(areBlocked.count == 1)
            }
        }
    }
}
