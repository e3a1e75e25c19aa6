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

/// What happens to a key behind the back of a server that has it in its cache.
enum KeyFate: CaseIterable {
    case nothing, revoked, blocked, deleted, givenToAnother, damaged, wrongType, revokedInAFullRedis, blockedAndDeleted
}

enum ProofFlaw: CaseIterable {
    case none, forged, junk, replayed, unknownChallenge, noChallenge, claimedByAnother
}

@Suite struct CachedKeyTests {
    private static let keyspace = Keyspace(prefix: "attestd:", app: "shop", environment: .development)

    private static func warmServer(on redis: LiveRedis) async throws -> Backend {
        let backend = try await Backend(redis).enrolled()
        try #require(await backend.assert(backend.assertion()) == .ok)
        try #require(
            backend.apps.all[0].lane.server.publicKeys.find(backend.device.publicKey.id) == backend.device.publicKey)
        return backend
    }

    @Test(arguments: [true, false]) func anActiveKeyTakesOneCommand(isReusable: Bool) async throws {
        try await withRedis { redis in
            let backend = try await Self.warmServer(on: redis)
            let proof = try await backend.assertion(challenge: backend.challenge(for: .assert, isReusable: isReusable))
            try await redis.commandsRun()
            let readsBefore = try await redis.run("INFO", "stats").infoFields["total_reads_processed"].flatMap {
                Int($0)
            }
            #expect(try await backend.assert(proof) == .ok)
            let readsAfter = try await redis.run("INFO", "stats").infoFields["total_reads_processed"].flatMap {
                Int($0)
            }
            // One read is of the script, and the other is of the second INFO.
            #expect(readsAfter == readsBefore.map { $0 + 2 })
            let inScript = ["get": 1, "setrange": 1, "incr": 1].merging(
                isReusable ? [:] : ["del": 1], uniquingKeysWith: +)
            #expect(try await redis.commandsRun() == inScript.merging(["evalsha": 1, "info": 2], uniquingKeysWith: +))
        }
    }

    @Test func theCountersStepBringsTheLatestRisk() async throws {
        try await withRedis { redis in
            let backend = try await Self.warmServer(on: redis)
            var key = EnrolledKey(publicKey: backend.device.publicKey, subject: backend.subject, attestedAt: nil)
            key.risk = Risk(metric: 7, reportedAt: Date(timeIntervalSince1970: 1.7e9))
            _ = try await backend.apps.all[0].stores.keys.adopt([NewKey(key, receipt: nil)])
            #expect(try await backend.start(AssertRequest(backend.assertion())).value.get().risk == key.risk)
        }
    }

    @Test(arguments: KeyFate.allCases) func aCachedKeyGivesTheVerdictsOfARead(fate: KeyFate) async throws {
        try await withRedis { redis in
            for flaw in ProofFlaw.allCases {
                for isReusable in [true, false] {
                    let cached = try await Self.ending(fate, flaw, isReusable: isReusable, isCached: true, on: redis)
                    let read = try await Self.ending(fate, flaw, isReusable: isReusable, isCached: false, on: redis)
                    #expect(cached == read, "\(flaw), reusable: \(isReusable)")
                    #expect((cached.reason == .ok) == (fate == .nothing && flaw == .none))
                }
            }
        }
    }

    private static func ending(
        _ fate: KeyFate, _ flaw: ProofFlaw, isReusable: Bool, isCached: Bool, on redis: LiveRedis
    )
        async throws -> (reason: Reason, liveChallenges: Int)
    {
        try await redis.run("CONFIG", "SET", "maxmemory", "0")
        try await redis.run("FLUSHALL")
        let warm = try await warmServer(on: redis)
        let asked = isCached ? warm : try await Backend(redis)
        let proof = try await proof(with: flaw, isReusable: isReusable, from: warm)
        try await bring(fate, upon: warm)
        return (try await asked.assert(proof), try await redis.names(matching: "*:assert:*").count)
    }

    private static func proof(with flaw: ProofFlaw, isReusable: Bool, from backend: Backend) async throws -> Proof {
        let owner = backend.subject
        defer { backend.subject = owner }
        if flaw == .claimedByAnother { backend.subject = try makeSubject() }
        var challenge = try await backend.challenge(for: .assert, isReusable: isReusable)
        if flaw == .unknownChallenge { challenge = challenge.map { _ in UInt8(ascii: "A") } }
        let faults: [ProofFlaw: AssertionFault] = [.forged: .otherKey, .junk: .truncated, .replayed: .repeatedCounter]
        return try await backend.assertion(fault: faults[flaw], challenge: flaw == .noChallenge ? [] : challenge)
    }

    private static func bring(_ fate: KeyFate, upon backend: Backend) async throws {
        let redis = backend.redis
        let store = KeyStore(redis: redis.client, keyspace: keyspace)
        let name = String(decoding: keyspace.key(backend.device.publicKey.id), as: UTF8.self)
        if [.revoked, .revokedInAFullRedis].contains(fate) { try await backend.revoke() }
        if [.blocked, .blockedAndDeleted].contains(fate) { try await backend.block() }
        if [.deleted, .givenToAnother, .wrongType, .blockedAndDeleted].contains(fate) {
            try await redis.run("DEL", name)
        }
        switch fate {
        case .givenToAnother:
            let key = EnrolledKey(publicKey: backend.device.publicKey, subject: try makeSubject(), attestedAt: nil)
            _ = try await store.enrol(key, receipt: nil)
        case .damaged: try await redis.run("SET", name, "\u{1} too short")
        case .wrongType: try await redis.run("LPUSH", name, "a list")
        case .revokedInAFullRedis: try await redis.run("CONFIG", "SET", "maxmemory", "1")
        default: break
        }
    }

    @Test func aCachedKeyVerifiesNothingWhileRedisIsSilent() async throws {
        try await withRedis(timeout: .milliseconds(500)) { redis in
            let backend = try await Self.warmServer(on: redis)
            let proofs = [try await backend.assertion(), try await backend.assertion(fault: .otherKey)]
            try await redis.frozen {
                for proof in proofs {
                    let reason = try await backend.assert(proof)
                    #expect(reason == .storeUnavailable)
                }
            }
        }
    }
}
