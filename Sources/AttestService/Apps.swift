import AttestEncoding
import AttestHTTP
package import AttestRedis
package import AttestStore
package import AttestSystem
package import FoundationEssentials

/// Every app on one lane, and the background work that keeps their policies, counts and failures in step with Redis.
package final class Apps {
    /// What the lanes of a server have in common.
    package struct Shared: Sendable {
        package private(set) var apps: [(settings: AppSettings, policy: SharedPolicy)]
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

        /// An app that stays keeps its policy.
        package func replacingApps(with settings: [AppSettings]) -> Shared {
            var next = self
            next.apps = settings.map { app in
                (app, apps.first { $0.settings.name == app.name }?.policy ?? SharedPolicy(app.policy))
            }
            return next
        }

        /// It changes only those that have never been updated.
        package func applyConfiguredPolicies() {
            for (settings, policy) in apps { policy.adopt(settings.policy) }
        }
    }

    /// One app on this lane, at a moment.
    package struct Readings: Sendable {
        package let policy: Policy
        package let outcomes: [Outcome: UInt64]
        package let activity: Activity
    }

    /// Well within the two seconds that the contract gives policies and counts.
    package static let synchronizationInterval = Duration.milliseconds(500)

    private(set) var all: [App] = []
    private var byName: [String: App] = [:]
    private let redis: RedisClient
    private let pool: WorkerPool

    package init(_ shared: Shared, redis: RedisClient, pool: WorkerPool) {
        (self.redis, self.pool) = (redis, pool)
        replace(with: shared)
    }

    func named(_ name: String) throws(CallFailure) -> App {
        guard let app = byName[name] else { throw .notFound("the configuration has no app named \(quoted(name))") }
        return app
    }

    /// An app that stays keeps its counts.
    package func replace(with shared: Shared) {
        all = shared.apps.map { App($0, policy: $1, shared, succeeding: byName[$0.name], redis: redis, pool: pool) }
        byName = Dictionary(uniqueKeysWithValues: all.map { ($0.rules.settings.name, $0) })
    }

    /// Returns why one could not be read, if one could not.
    package func readPolicies(ofAppsNewIn shared: Shared) async -> String? {
        do {
            for (settings, policy) in shared.apps where byName[settings.name] == nil {
                try await App(settings, policy: policy, shared, succeeding: nil, redis: redis, pool: pool).policy
                    .synchronize()
            }
            return nil
        } catch {
            return error.description
        }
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

    /// By app, since the lane started.
    package var readings: [String: Readings] {
        byName.mapValues { Readings(policy: $0.policy.current, outcomes: $0.tally.totals, activity: $0.tally.activity) }
    }
}
