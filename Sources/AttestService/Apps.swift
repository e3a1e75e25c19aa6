package import AttestModel
import AttestNetworking
package import AttestRedis
package import AttestStore
import AttestSupport

/// Every app on one lane, and the background work that keeps their policies, counts and failures in step with Redis.
package final class Apps {
    /// One app on this lane, at a moment.
    package struct Readings: Sendable {
        /// Nil until it has been read from Redis.
        package let policy: Policy?
        package let actionPolicies: [ActionPolicy]
        /// How many times `admissions_per_second` is being issued at most.
        package let overbooking: Double
        package let outcomes: [Outcome: UInt64]
        package let activity: Activity
    }

    /// Well within the two seconds that the contract gives policies and counts.
    package static let synchronizationInterval = Duration.milliseconds(500)

    private(set) var all: [App] = []
    private var byName: [String: App] = [:]
    private var shared: Shared
    private let redis: RedisClient
    let pool: WorkerPool

    package init(_ shared: Shared, redis: RedisClient, pool: WorkerPool) {
        self.shared = shared
        self.redis = redis
        self.pool = pool
        replace(with: shared)
    }

    package var tokens: TokenAuthority? {
        shared.tokens
    }

    package var isInEmergencyShadow: Bool {
        shared.isInEmergencyShadow
    }

    /// By app, since the lane started.
    package var readings: [String: Readings] {
        byName.mapValues { app in
            Readings(
                policy: app.allPolicies.allSatisfy(\.hasBeenRead) ? app.policy.current : nil,
                actionPolicies: app.actions.map { ActionPolicy(action: $0.settings.name, policy: $0.policy.current) },
                overbooking: app.overbookingFactor(under: app.policy.current), outcomes: app.tally.totals,
                activity: app.tally.activity)
        }
    }

    /// The one way from a call to an app, so that no front and no flow can forget to check the caller's apps.
    func named(_ name: String, for call: CallContext) throws(CallFailure) -> App {
        try named(name, for: call.caller)
    }

    func named(_ name: String, for caller: Caller) throws(CallFailure) -> App {
        guard caller.mayUse(app: name) else {
            throw .permissionDenied("caller \(quoted(caller.name)) may not use app \(quoted(name))")
        }
        guard let app = byName[name] else { throw .notFound("the configuration has no app named \(quoted(name))") }
        return app
    }

    /// The app, for a call whose answer depends on its policy. The file's policy may be months old, so it must not
    /// stand in for a stored one that has not been read.
    func readyToDecide(_ name: String, for call: CallContext) throws(CallFailure) -> App {
        let app = try named(name, for: call)
        guard app.policy.hasBeenRead || app.isInEmergencyShadow else {
            throw .unavailable("this server has not yet read the policy of app \(quoted(name)) from Redis")
        }
        return app
    }

    /// An app that stays keeps its counts.
    package func replace(with shared: Shared) {
        self.shared = shared
        all = shared.entries.map { App($0, in: shared, succeeding: byName[$0.settings.name], redis: redis, pool: pool) }
        byName = Dictionary(uniqueKeysWithValues: all.map { ($0.rules.settings.name, $0) })
    }

    /// Reads the policies of the apps and actions that a reload adds, so that they can answer from their first call.
    package func readPolicies(newIn next: Shared) async -> StoreUnavailable? {
        let nextApps = next.entries.map { App($0, in: next, succeeding: nil, redis: redis, pool: pool) }
        return await read(nextApps.flatMap(\.allPolicies).filter { !$0.hasBeenRead })
    }

    /// Reads the policies and the challenge secrets, for all lanes. Returns the failure if a policy was not read.
    @discardableResult
    package func synchronize() async -> StoreUnavailable? {
        let secrets = ChallengeSecretStore(redis: redis, prefix: shared.prefix)
        await shared.challengeKeyring.synchronize(with: secrets, losses: shared.losses)
        return await read(all.flatMap(\.allPolicies))
    }

    /// Passes this lane's counts and failures on to Redis.
    package func flush() async {
        await pool.loop.forEachConcurrently(all) { [redis] app in
            await app.tally.flush(redisIsUp: redis.isConnected)
            await app.failures.flush(redisIsUp: redis.isConnected)
            if app.rules.settings.admissionOverbooking > 1 { await app.overbooking.exchangeCounts() }
        }
    }

    /// The reads share one round trip, however many apps there are.
    private func read(_ policies: [PolicyKeeper]) async -> StoreUnavailable? {
        var firstFailure: StoreUnavailable?
        await pool.loop.forEachConcurrently(policies) { policy in
            do throws(StoreUnavailable) {
                try await policy.synchronize()
            } catch {
                firstFailure = firstFailure ?? error
            }
        }
        return firstFailure
    }
}
