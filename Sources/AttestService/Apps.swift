import AttestEncoding
import AttestHTTP
package import AttestRedis
import AttestStore
package import AttestSystem
package import FoundationEssentials

/// Every app on one lane, and the background work that keeps their policies, counts and failures in step with Redis.
package final class Apps {
    /// What the lanes of a server have in common.
    package struct Shared: Sendable {
        package let apps: [(settings: AppSettings, policy: SharedPolicy)]
        let prefix: String
        let verifyAt: Date?
        let log: Log
        let http = HTTPClient()

        /// With `verifyAt`, certificates and receipts are judged at that instant.
        package init(_ settings: [AppSettings], prefix: String, verifyAt: Date?, log: Log) {
            apps = settings.map { ($0, SharedPolicy($0.policy)) }
            // Replayed traffic must not enrol keys that live traffic would then find. No app's name can hold an @.
            self.prefix = verifyAt == nil ? prefix : prefix + "@replay:"
            self.verifyAt = verifyAt
            self.log = log
        }
    }

    package struct Counts: Sendable {
        package let outcomes: [Outcome: UInt64]
        package let admissions: [Admission: UInt64]
        package let droppedFailures: UInt64
    }

    /// Well within the two seconds that the contract gives policies and counts.
    package static let synchronizationInterval = Duration.milliseconds(500)

    let all: [App]
    private let byName: [String: App]
    private let redis: RedisClient

    package init(_ shared: Shared, redis: RedisClient, pool: WorkerPool) {
        self.redis = redis
        all = shared.apps.map { App($0.settings, policy: $0.policy, shared, redis: redis, pool: pool) }
        byName = Dictionary(uniqueKeysWithValues: all.map { ($0.rules.settings.name, $0) })
    }

    func named(_ name: String) throws(CallFailure) -> App {
        guard let app = byName[name] else { throw .notFound("the configuration has no app named \(quoted(name))") }
        return app
    }

    /// Reads the policies and writes the counts and failures. Returns why a policy could not be read, if one could not.
    @discardableResult
    package func synchronize() async -> String? {
        var obstacle: String?
        for app in all {
            do {
                try await app.policy.synchronize()
            } catch {
                obstacle = error.description
            }
            await app.tally.flush(redisIsUp: redis.isConnected)
            await app.failures.flush(redisIsUp: redis.isConnected)
        }
        return obstacle
    }

    /// This lane's counts since it started, by app.
    package var counts: [String: Counts] {
        byName.mapValues {
            Counts(outcomes: $0.tally.totals, admissions: $0.admissions, droppedFailures: $0.failures.droppedCount)
        }
    }
}
