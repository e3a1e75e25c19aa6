import AttestModel
import AttestNetworking
import AttestRedis
import AttestSimulator
import AttestSupport
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

@testable import AttestStore

private func time(_ seconds: Double) -> Date {
    Date(timeIntervalSince1970: seconds)
}

private func failure(at date: Date = Date(), detail: String = "d") -> StoredFailure {
    StoredFailure(
        at: Date(unixMilliseconds: date.unixMilliseconds), call: .attest, reason: 33, wasAllowed: false,
        retryAfter: .seconds(1), keyID: KeyID(digest: Array(repeating: 7, count: 32)), detail: detail)
}

@Suite struct LifecycleTests {
    @Test func aMergeKeepsTheLaterOfEachField() async throws {
        try await withRedis { redis in
            var stored = try await redis.enrol(counter: 9)
            var other = stored
            other.counter = 3
            other.attestedAt = time(5)
            other.lastUsedAt = time(2e9)
            other.isRevoked = true
            other.risk = Risk(metric: 4, reportedAt: time(1.5e9))
            _ = try await redis.keys.adopt([NewKey(other, receipt: nil)])
            var older = stored
            older.risk = Risk(metric: 8, reportedAt: time(1.4e9))
            _ = try await redis.keys.adopt([NewKey(older, receipt: nil)])

            stored.lastUsedAt = other.lastUsedAt
            stored.isRevoked = true
            stored.risk = other.risk
            #expect(try await redis.keys.find(stored.publicKey.id).value == stored)
        }
    }

    @Test func aReceiptGivesWayOnlyToALaterOneAndDoesNotOutliveItsKey() async throws {
        try await withRedis { redis in
            let verifier = AppAttestVerifier(appID: testAppID, environment: .development, roots: try testRoots())
            let device = makeDevice()
            let key = EnrolledKey(publicKey: device.publicKey, subject: try makeSubject(), attestedAt: nil)
            let receipts = try [(2, 0), (1, -60)].map { (metric: UInt32, age: Double) in
                try verifier.verifyAllButDates(
                    Receipt(device.refreshedReceipt(riskMetric: metric, at: Date() + age)), of: device.publicKey)
            }
            func replace(_ receipt: VerifiedReceipt) async throws -> EnrolledKey? {
                try await redis.keys.receipts.replace(
                    of: key.publicKey.id, with: receipt, reporting: #require(Risk(in: receipt)))
            }
            _ = try await redis.keys.enrol(key, receipt: nil)
            for receipt in receipts { #expect(try await replace(receipt)?.risk?.metric == 2) }
            #expect(try await redis.keys.receipts.find(key.publicKey.id) == receipts[0].bytes)
            #expect(await redis.advance(key, to: 1).vouchesForKey)

            let queue = RefreshQueue(redis: redis.client, keyspace: keyspace)
            try await queue.add(key.publicKey.id, dueIn: .zero).value
            #expect(try await redis.keys.eraseKeys(of: key.subject, alsoFrom: queue) == 1)
            #expect(try await replace(receipts[0]) == nil)
            #expect(try await redis.names(matching: "attestd:shop:*").allSatisfy { $0.contains(":cert:") })
        }
    }

    @Test func aSpareIndexEntryErasesNobodyElsesKey() async throws {
        try await withRedis { redis in
            let key = try await redis.enrol()
            let stranger = try makeSubject()
            try await redis.keys.index.add([key.publicKey.id], to: stranger).value
            let queue = RefreshQueue(redis: redis.client, keyspace: keyspace)
            #expect(try await redis.keys.eraseKeys(of: stranger, alsoFrom: queue) == 0)
            #expect(try await redis.keys.keys(of: key.subject, atMost: 9) == [key])
        }
    }

    /// What has been stored must open in every later version, so these bytes may never change their meaning.
    @Test func format1IsFixed() async throws {
        var key = EnrolledKey(
            publicKey: PublicKey(uncheckedPoint: [4] + Array(UInt8(1)...64)), subject: try makeSubject("a"),
            attestedAt: nil)
        key.risk = Risk(metric: 17, reportedAt: time(1_000_000_000.5))
        #expect(key.record[1] == 2 && hex(key.record[88...]) == "61" + "00000011" + "00e8d4a511f4")
        #expect(try EnrolledKey(record: key.record) == key)
        let failure = failure(at: time(1_000_000_000.5))
        #expect(
            hex(failure.record) == "01" + "00e8d4a511f4" + "0521" + "000003e8" + String(repeating: "07", count: 32)
                + "64")
        #expect(StoredFailure(record: failure.record) == failure)
        #expect(keyspace.refreshes[0] == bytes("attestd:shop:dev:refresh-queue:{shop}"))
    }
}

@Suite struct FailureStoreTests {
    @Test func junkIsBoundedAndSparesKeyHolders() async throws {
        try await withRedis { redis in
            let store = FailureStore(redis: redis.client, keyspace: keyspace, clock: .system, maxSubjectsInGroup: 30)
            let holder = try makeSubject()
            try await store.add([holder: [failure()]], among: .keyHolders)
            for _ in 0..<10 {
                let junk = try (0..<20).map { _ in (try makeSubject(), [failure()]) }
                try await store.add(Dictionary(uniqueKeysWithValues: junk), among: .strangers)
            }
            #expect(try await redis.names(matching: "*:stranger-failures:*").count == 30)
            #expect(try await store.recent(of: [holder]).count == 1)
            for name in try await redis.names() { #expect(try await redis.run("TTL", name) != .integer(-1)) }
        }
    }

    @Test func theLast20OfThePastWeekComeNewestFirst() async throws {
        try await withRedis { redis in
            let store = FailureStore(redis: redis.client, keyspace: keyspace, clock: .system)
            let subject = try makeSubject()
            try await store.add([subject: [failure(at: Date() - 8 * 86400)]], among: .strangers)
            #expect(try await store.recent(of: [subject]).isEmpty)
            let failures = (0..<30).map { failure(at: Date() - Double(30 - $0), detail: "\($0)") }
            for (index, failure) in failures.enumerated() {
                try await store.add([subject: [failure]], among: index % 2 == 0 ? .strangers : .keyHolders)
            }
            #expect(try await store.recent(of: [subject]).map(\.failure) == failures.suffix(20).reversed())
            try await store.erase(of: subject)
            #expect(try await redis.names().isEmpty)
        }
    }
}

@Suite struct RefreshQueueTests {
    @Test func aKeyIsTakenOnceWithinThePaceAndComesBackAfterItsLease() async throws {
        try await withRedis { redis in
            let queue = RefreshQueue(redis: redis.client, keyspace: keyspace)
            let ids = (0..<5).map { KeyID(digest: Array(repeating: $0, count: 32)) }
            for id in ids { try await queue.add(id, dueIn: id == ids[4] ? .seconds(3600) : .zero).value }
            try await queue.add(ids[4], dueIn: .zero).value
            let first = try await queue.claim(atMost: 9, perSecond: 6, lease: .seconds(3600)).value
            #expect(first == RefreshQueue.Claim(ids: Array(ids[..<3]), backlog: 1))

            var taken: [KeyID] = []
            try await eventually {
                taken += try await queue.claim(atMost: 9, perSecond: 6, lease: .milliseconds(1)).value.ids
                return taken.count >= 2
            }
            #expect(Set(taken) == [ids[3]])

            try await queue.pause(for: .seconds(3600)).value
            try await queue.move(ids[4], toDueIn: .zero).value
            try await redis.run("DEL", "attestd:shop:dev:refresh-bucket:{shop}")
            #expect(try await queue.claim(atMost: 9, perSecond: 6, lease: .seconds(1)).value.ids.isEmpty)
        }
    }
}
