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

@Suite struct CounterTests {
    /// The window changes as it goes, as when an operator raises it, and imports come in between.
    @Test(arguments: [0, 0x7FFF_FF00, 0xFFFF_0000] as [UInt32])
    func theScriptAgreesWithASetOfUsedCounters(start: UInt32) async throws {
        try await withRedis { redis in
            var key = try await redis.enrol(counter: start)
            key.risk = start == 0 ? nil : Risk(metric: 3, reportedAt: Date(timeIntervalSince1970: 1e9))
            var random = SeededGenerator(seed: UInt64(start))
            var highest = Int(start)
            var imported = Int(start)
            var used = Set<Int>()
            var storedRisk: Risk?
            for _ in 0..<3000 {
                let window = [0, 1, 8, 31, 32, 33, 63, 64, 64, 64][random.number(in: 0...9)]
                let counter = max(0, highest + random.number(in: -70...(random.number(in: 0...5) == 0 ? 70 : 3)))
                guard random.number(in: 0...30) > 0 else {
                    key.counter = UInt32(counter)
                    _ = try await redis.keys.adopt([NewKey(key, receipt: nil)])
                    highest = max(highest, counter)
                    imported = max(imported, counter)
                    storedRisk = key.risk
                    continue
                }
                let isFresh = counter > imported && counter >= highest - window && !used.contains(counter)
                let outcome = await redis.advance(key, to: UInt32(counter), window: UInt8(window))
                try #require(outcome == (isFresh ? .accepted(risk: storedRisk) : .replayed(highest: UInt32(highest))))
                if isFresh {
                    highest = max(highest, counter)
                    _ = used.insert(counter)
                }
            }
            #expect(try await redis.keys.find(key.publicKey.id).value?.counter == UInt32(highest))
        }
    }

    @Test func theStepSeesRevocationDeletionAndANewOwner() async throws {
        try await withRedis { redis in
            let key = try await redis.enrol()
            let rival = EnrolledKey(publicKey: key.publicKey, subject: try makeSubject(), attestedAt: nil)
            #expect(await redis.advance(rival, to: 1) == .keyGone)
            try await redis.overwrite(key, at: 1, with: 1)
            #expect(await redis.advance(key, to: 1) == .keyRevoked)
            try await redis.run("FLUSHALL")
            #expect(await redis.advance(key, to: 1) == .keyGone)
            #expect(try await redis.names().isEmpty)
        }
    }

    @Test func eachStepOfABatchGetsItsOwnOutcome() async throws {
        try await withRedis { redis in
            let key = try await redis.enrol()
            let revoked = try await redis.enrol()
            let damaged = try await redis.enrol()
            let missing = EnrolledKey(publicKey: makeDevice().publicKey, subject: key.subject, attestedAt: nil)
            try await redis.overwrite(revoked, at: 1, with: 1)
            try await redis.run("DEL", String(decoding: keyspace.key(damaged.publicKey.id), as: UTF8.self))
            try await redis.run("LPUSH", String(decoding: keyspace.key(damaged.publicKey.id), as: UTF8.self), "a list")
            let own = try await redis.issueAssertionChallenge(to: key.subject, lifetime: .seconds(60)).value
            let unspent = try await redis.issueAssertionChallenge(to: revoked.subject, lifetime: .seconds(60))
                .value

            let endings = await redis.take([
                CounterStep(of: revoked, to: 1, perMinute: 1, challenge: unspent.text),
                CounterStep(of: key, to: 1, perMinute: 1, challenge: own.text), CounterStep(of: damaged, to: 1),
                CounterStep(of: key, to: 1), CounterStep(of: missing, to: 1, challenge: own.text),
                CounterStep(of: key, to: 2, challenge: own.text), CounterStep(of: key, to: 3, perMinute: 1),
            ])
            let outcomes = endings.map(\.outcome)
            #expect(outcomes[0...1] == [.keyRevoked, .accepted(risk: nil)] && outcomes[2].isUnknown)
            #expect(outcomes[3...5] == [.replayed(highest: 1), .keyGone, .accepted(risk: nil)])
            guard case .rateLimited(let wait) = outcomes[6] else { throw StoreUnavailable("\(outcomes[6])") }
            #expect(wait > .seconds(30) && wait <= .seconds(60))
            #expect(endings.map(\.hasSpentChallenge) == [false, true, false, false, false, false, false])
            #expect(try await redis.challenges.spend(unspent.text, for: .assert, of: revoked.subject).value)
        }
    }

    @Test func aFullRedisStillTellsAReplayInABatch() async throws {
        try await withRedis { redis in
            let key = try await redis.enrol(counter: 5)
            try await redis.run("CONFIG", "SET", "maxmemory", "1")
            let endings = await redis.take([CounterStep(of: key, to: 6), CounterStep(of: key, to: 5)])
            #expect(endings[0].outcome.isUnknown && endings[1].outcome == .replayed(highest: 5))
            #expect(redis.client.refusals == [.memoryFull: 1])
        }
    }

    @Test func manyStepsTakeFewScriptsAndOneCopyOfEachCounterWins() async throws {
        try await withRedis { redis in
            let key = try await redis.enrol()
            #expect(await redis.advance(key, to: 1) == .accepted(risk: nil))
            try await redis.commandsRun()
            let endings = await redis.take(
                (2...101).flatMap { [CounterStep(of: key, to: $0), CounterStep(of: key, to: $0)] })
            #expect(endings.map(\.outcome) == (2...101).flatMap { [.accepted(risk: nil), .replayed(highest: $0)] })
            #expect(try await redis.commandsRun()["evalsha"] == 4)
        }
    }
}

@Suite struct KeyStoreTests {
    @Test func aKeyIsEnrolledOnceAndIndexedUnderItsOwnerAlone() async throws {
        try await withRedis { redis in
            let subject = try makeSubject("{a}:* é")
            let phone = try await redis.enrol(subject: subject)
            let tablet = try await redis.enrol(subject: subject)
            let rival = EnrolledKey(
                publicKey: tablet.publicKey, subject: try makeSubject("{a}:* e\u{301}"), attestedAt: nil)
            #expect(try await redis.keys.enrol(tablet, receipt: nil) == tablet)
            #expect(try await redis.keys.enrol(rival, receipt: nil) == tablet)
            #expect(try await redis.keys.keys(of: subject, atMost: 9) == [phone, tablet])
            #expect(try await redis.keys.keys(of: subject, atMost: 1) == [tablet])
            #expect(try await redis.names(matching: "*:sub:*").count == 1)
            #expect(
                try await redis.names().allSatisfy { $0.wholeMatch(of: /attestd:shop:dev:(key|sub):\{[\w-]+\}/) != nil }
            )
        }
    }

    @Test func receiptsShareTheirCertificatesAndComeBackWhole() async throws {
        try await withRedis { redis in
            let verifier = AppAttestVerifier(appID: testAppID, environment: .development, roots: try testRoots())
            for device in [makeDevice(), makeDevice()] {
                let receipt = try verifier.verify(
                    Receipt(device.refreshedReceipt(riskMetric: 1)), of: device.publicKey, at: Date())
                _ = try await redis.keys.enrol(
                    EnrolledKey(publicKey: device.publicKey, subject: makeSubject(), attestedAt: nil), receipt: receipt)
                #expect(try await redis.keys.receipts.find(device.publicKey.id) == receipt.bytes)
            }
            #expect(try await redis.names(matching: "*:cert:*").count == 3)
        }
    }

    /// What has been stored must open in every later version, so these bytes may never change their meaning.
    @Test func format1IsFixed() async throws {
        try await withRedis { redis in
            let point = [4] + Array(UInt8(1)...64)
            let key = EnrolledKey(
                publicKey: PublicKey(uncheckedPoint: point), subject: try makeSubject("alice"),
                attestedAt: Date(timeIntervalSince1970: 1_000_000_000.5))
            _ = try await redis.keys.enrol(key, receipt: nil)
            let before = Date() - 1
            #expect(await redis.advance(key, to: 3) == .accepted(risk: nil))
            let usedAt = try #require(await redis.keys.find(key.publicKey.id).value?.lastUsedAt)
            #expect(before < usedAt && usedAt <= Date())

            guard
                case .bytes(let record) = try await redis.run(
                    "GET", "attestd:shop:dev:key:{DtOmq5V_9vWaljCkc9MafQT8tGVIuJAWGWmAx-llhPY}")
            else {
                throw StoreUnavailable("the key has another name: \(try await redis.names())")
            }
            let seconds = String(Int(usedAt.timeIntervalSince1970), radix: 16)
            let head = "01" + "00" + "00000003" + "fffffffffffffffc" + seconds + "00e8d4a511f4"
            #expect(hex(record) == head + hex(point.dropFirst()) + hex(bytes("alice")))
            #expect(
                try await redis.run("GET", "attestd:shop:dev:sub:{K9gGyX8OAK8aH8Myj6djqQ}")
                    == .bytes([1] + key.publicKey.id.bytes))
            let packed = PackedReceipt(bytes("xabcy"), sharing: [bytes("abc")]).record
            #expect(hex(packed) == "01" + "01" + "0001" + "ba7816bf8f01cfea414140de5dae2223" + "7879")
        }
    }

    @Test func aLaterFormatIsAnOutageAndIsLeftAlone() async throws {
        try await withRedis { redis in
            let key = try await redis.enrol()
            try await redis.overwrite(key, at: 0, with: 2)
            let failure = await #expect(throws: StoreUnavailable.self) {
                try await redis.keys.find(key.publicKey.id).value
            }
            #expect(failure?.description == "a stored key has format 2, which needs a later attestd")
            #expect(await redis.advance(key, to: 1).isUnknown)
        }
    }
}

@Suite struct ChallengeStoreTests {
    @Test func aChallengeServesOnceForItsOwnPurposeAndSubject() async throws {
        try await withRedis { redis in
            let alice = try makeSubject("alice")
            let text = try await redis.issueAssertionChallenge(to: alice, lifetime: .seconds(60)).value.text
            #expect(try await !redis.challenges.spend(text, for: .attest, of: alice).value)
            #expect(try await !redis.challenges.spend(text, for: .assert, of: makeSubject("bob")).value)
            #expect(try await !redis.challenges.spend(text + bytes("a"), for: .assert, of: makeSubject("lice")).value)
            #expect(try await redis.challenges.spend(text, for: .assert, of: alice).value)
            #expect(try await !redis.challenges.spend(text, for: .assert, of: alice).value)
        }
    }

    @Test func anUnusedChallengeExpires() async throws {
        try await withRedis { redis in
            let subject = try makeSubject()
            let text = try await redis.challenges.issueToEnrol(subject, lifetime: .milliseconds(20)).value
                .text
            try await eventually { try await redis.names().isEmpty }
            #expect(try await !redis.challenges.spend(text, for: .attest, of: subject).value)
        }
    }

    @Test(arguments: [
        [], [UInt8](repeating: 120, count: 257), bytes("a\0b"), bytes("a\u{7F}"), bytes("a\u{85}"), [0xFF],
        [0xC0, 0xAF],
    ])
    func aSubjectIsShortUTF8WithoutControlCharacters(text: [UInt8]) {
        #expect(throws: Subject.Invalid.self) { try Subject(text) }
    }
}

@Suite struct DataFolderTests {
    @Test func aFolderServesOneAttestdAndOneFormat() async throws {
        try await withTemporaryFolder { folder in
            let holder = try DataFolder("\(folder)/a")
            #expect(
                #expect(throws: SystemFailure.self) { try DataFolder(holder.path) }?.description.hasPrefix(
                    "another attestd") == true)
            withExtendedLifetime(holder) {}
            try Files.write("2\n", to: "\(folder)/format")
            #expect(
                #expect(throws: SystemFailure.self) { try DataFolder(folder) }?.description.contains(#"has format "2""#)
                    == true)
        }
    }
}
