import AttestModel
import AttestRedis
import AttestSupport
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

@testable import AttestStore

@Suite struct RolloutStoreTests {
    private var ramping: Policy {
        var policy = Policy()
        policy.version = 7
        policy.admitPercent = 2
        policy.enforcePercent = 1
        policy.failsOpen = true
        policy.updatedAt = Date(timeIntervalSince1970: 4)
        policy.ramp = Policy.Ramp(
            startPercent: 2, startedAt: Date(timeIntervalSince1970: 4), targetPercent: 8,
            endsAt: Date(timeIntervalSince1970: 16))
        return policy
    }

    @Test func policyFormat1IsFixed() throws {
        let whole = ["7", "5a", "a", "0"].map { String(repeating: "0", count: 16 - $0.count) + $0 }
        let reals = ["4000", "3ff0", "4010", "4000", "4010", "4020", "4030"].map { $0 + "000000000000" }
        #expect(hex(ramping.record) == "0102" + whole.joined() + reals.joined())
        #expect(try Policy(record: ramping.record) == ramping)
        #expect(throws: StoreUnavailable.self) { try Policy(record: [2] + ramping.record.dropFirst()) }
    }

    @Test(arguments: [(0.0, 2.0), (4, 2), (10, 5), (16, 8), (99, 8)])
    func aRampRisesEvenlyAndThenEnds(seconds: Double, percent: Double) {
        let current = ramping.at(Date(timeIntervalSince1970: seconds))
        #expect(current.admitPercent == percent && (current.ramp == nil) == (seconds >= 16))
    }

    @Test func aPolicyIsReplacedOnlyByWhoeverSawTheLast() async throws {
        try await withRedis { redis in
            let store = PolicyStore(redis: redis.client, keyspace: keyspace)
            let attempts =
                [(ramping, false), (nil, true), (nil, false), (Policy(), false), (ramping, true)] as [(Policy?, Bool)]
            for (seen, succeeds) in attempts {
                let replaced = try await store.replace(seen, with: ramping).value
                #expect(replaced == succeeds)
            }
            #expect(try await redis.names() == ["attestd:shop:policy"])
        }
    }

    @Test func neitherAdmissionBucketPaysForTheOthersRefusal() async throws {
        try await withRedis { redis in
            let buckets = AdmissionBuckets(redis: redis.client, keyspace: keyspace)
            let subject = try makeSubject()
            func admit() async throws -> AdmissionBuckets.Refusal? {
                try await buckets.admit(subject, perSecond: 1, perSubjectPerHour: 1)
            }
            // Empty, and dated ahead for each call, so that it does not refill however slowly this runs.
            var empty: [UInt8] = [1]
            for number in [0, 4e9] { empty.append(bigEndian: number.bitPattern, width: 8) }
            for _ in 0..<3 {
                _ = try await redis.client.send(RedisCommand("SET").adding(keyspace.admissions).adding(empty)).value
                guard case .budgetExhausted(let wait) = try await admit() else { throw StoreUnavailable("admitted") }
                #expect(wait >= .seconds(1) && wait <= .seconds(3))
            }

            try await redis.run("DEL", "attestd:shop:admissions", "attestd:shop:admission-queue")
            #expect(try await admit() == nil)
            try await redis.run("DEL", "attestd:shop:admissions")
            guard case .subjectLimited(let wait) = try await admit() else { throw StoreUnavailable("not limited") }
            #expect(wait > .seconds(3000) && wait <= .seconds(3600))
            let names = try await redis.names()
            #expect(names.count == 1 && names[0].contains(":sub-bucket:"))
            #expect(try await redis.run("TTL", names[0]) != .integer(-1))
        }
    }

    @Test func countsAddUpByMinuteAndExpire() async throws {
        try await withRedis { redis in
            let store = StatsStore(redis: redis.client, keyspace: keyspace)
            for minute in [10, 11, 11, 13] { try await store.add(["a": 2, "b": 1], toMinute: minute).value }
            #expect(try await store.totals(overMinutes: 11...13) == ["a": 6, "b": 3])
            #expect(try await redis.run("HGET", "attestd:shop:stats:11", "1:a") == .bytes(bytes("4")))
            #expect(try await redis.run("TTL", "attestd:shop:stats:11") != .integer(-1))
        }
    }
}
