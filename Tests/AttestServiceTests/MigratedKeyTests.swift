import AttestModel
import AttestNetworking
import AttestSimulator
import AttestStore
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

@testable import AttestService

/// A key that was enrolled elsewhere long ago may be in daily use, although nobody knows when it last signed.
@Suite struct MigratedKeyTests {
    private let longAgo = Date(timeIntervalSince1970: 1_600_000_000)

    private func prune(_ backend: Backend, isDryRun: Bool = false) async throws -> Int {
        let request = PruneKeysRequest(
            app: "shop", idleFor: .seconds(86400), receiptsOlderThan: nil, isDryRun: isDryRun)
        return try await backend.keys.prune(request, for: .test).deletedKeys
    }

    private func importKey(of backend: Backend, lastUsedAt: Date?) async throws {
        var key = EnrolledKey(publicKey: backend.device.publicKey, subject: backend.subject, attestedAt: longAgo)
        key.lastUsedAt = lastUsedAt
        let request = ImportKeysRequest(app: "shop", keys: [PortableKey(key)], isDryRun: false)
        try #require(await backend.keys.importKeys(request, for: .test).importedCount == 1)
    }

    private func storedKey(of backend: Backend) async throws -> EnrolledKey? {
        try await backend.apps.named("shop", for: .test).stores.keys.find(backend.device.publicKey.id).value
    }

    @Test func itsIdlenessStartsAtTheImportWhichIsNoUse() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis)
            try await importKey(of: backend, lastUsedAt: nil)
            #expect(try await prune(backend) == 0)
            let imported = try #require(await storedKey(of: backend))
            #expect(imported.lastUsedAt == nil && imported.importedAt != nil)

            #expect(try await backend.assert(backend.assertion()) == .ok)
            let used = try #require(await storedKey(of: backend))
            #expect(used.lastUsedAt != nil && used.importedAt == nil)
        }
    }

    @Test(arguments: [false, true]) func aKnownLastUseOutranksTheImport(isKnownFirst: Bool) async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis)
            try await importKey(of: backend, lastUsedAt: isKnownFirst ? longAgo : nil)
            try await importKey(of: backend, lastUsedAt: isKnownFirst ? nil : longAgo)
            #expect(try await prune(backend) == 1)
        }
    }

    /// Such a key was stored without the time of its import. Only its counter, or a time in whole seconds, gives it away.
    @Test(arguments: [(5, 0.25, 0), (0, 0, 0), (0, 0.25, 1)] as [(UInt32, Double, Int)])
    func aKeyThatAnEarlierReleaseImportedIsSpared(counter: UInt32, fraction: Double, pruned: Int) async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis)
            var key = EnrolledKey(
                publicKey: backend.device.publicKey, subject: backend.subject, attestedAt: longAgo + fraction)
            key.counter = counter
            _ = try await backend.apps.named("shop", for: .test).stores.keys.adopt([NewKey(key, receipt: nil)])
            #expect(try await prune(backend, isDryRun: true) == pruned)
            #expect(try await storedKey(of: backend)?.importedAt == nil)
            #expect(try await prune(backend) == pruned)
            #expect(try await (storedKey(of: backend)?.importedAt != nil) == (pruned == 0))
        }
    }
}
