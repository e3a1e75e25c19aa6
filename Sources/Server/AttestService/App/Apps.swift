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
        /// These two are by provider.
        package let vouchedTokens: [String: UInt64]
        package let isKeyFetchFailing: [String: Bool]
    }

    /// Well within the two seconds that the contract gives policies and counts.
    package static let synchronizationInterval = Duration.milliseconds(500)

    private(set) var all: [App] = []
    private(set) var subjectHeaders: [[UInt8]] = []
    private var byName: [String: App] = [:]
    private var shared: Shared
    private(set) var lane: LaneContext
    private var policies: PolicyFollower
    private let redis: RedisClient
    let pool: WorkerPool

    package init(_ shared: Shared, redis: RedisClient, pool: WorkerPool) {
        self.shared = shared
        self.redis = redis
        self.pool = pool
        lane = LaneContext(shared, redis: redis, pool: pool)
        policies = PolicyFollower([], on: lane)
        replace(with: shared)
    }

    /// From now on a new connection is compared with the era at once, so that no device has to be the first to notice.
    package func watchConnections() {
        redis.whenConnected = { [weak self] in self?.lane.eras.afterNextRead { _ in } }
    }

    package var names: [String] {
        all.map(\.settings.name)
    }

    package var tokens: TokenAuthority? {
        shared.tokens
    }

    package var isInEmergencyShadow: Bool {
        shared.isInEmergencyShadow
    }

    /// The keys and subjects whose tokens the server refuses.
    package var revocationCount: Int {
        shared.revocations.count
    }

    /// By app, since the lane started.
    package var readings: [String: Readings] {
        byName.mapValues { app in
            let policies = app.policies
            return Readings(
                policy: policies.all.allSatisfy(\.hasBeenRead) ? policies.own.current : nil,
                actionPolicies: policies.actions.map {
                    ActionPolicy(action: $0.settings.name, policy: $0.policy.current)
                },
                overbooking: app.challenges.overbookingFactor(under: policies.own.current),
                outcomes: app.decider.tally.totals,
                activity: app.decider.tally.activity, vouchedTokens: app.vouches.totals,
                isKeyFetchFailing: Dictionary(
                    uniqueKeysWithValues: app.issuers.map { ($0.provider, $0.keys.current.hasLastFetchFailed) }))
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
        guard app.policies.own.hasBeenRead || app.policies.isInEmergencyShadow else {
            throw .unavailable("this server has not yet read the policy of app \(quoted(name)) from Redis")
        }
        return app
    }

    /// An app that stays keeps its counts.
    package func replace(with shared: Shared) {
        self.shared = shared
        lane = LaneContext(shared, redis: redis, pool: pool)
        all = shared.entries.map { App($0, on: lane, succeeding: byName[$0.settings.name]) }
        byName = Dictionary(uniqueKeysWithValues: all.map { ($0.settings.name, $0) })
        policies = PolicyFollower(all.flatMap(\.policies.all), on: lane)
        subjectHeaders = Set(all.compactMap(\.settings.subjectHeader)).map { Array($0.utf8) }
    }

    /// Reads the policies of the apps and actions that a reload adds, so that they can answer from their first call.
    package func readPolicies(newIn next: Shared) async -> StoreUnavailable? {
        let lane = LaneContext(next, redis: redis, pool: pool)
        let nextApps = next.entries.map { App($0, on: lane, succeeding: nil) }
        let unread = nextApps.flatMap(\.policies.all).filter { !$0.hasBeenRead }
        return await PolicyFollower(unread, on: lane).synchronize()
    }

    /// Reads the era, the policies and the revocations, for all lanes. Returns the failure if a policy
    /// was not read.
    @discardableResult
    package func synchronize() async -> StoreUnavailable? {
        for keys in shared.issuerKeys.values { keys.fetchIfDue(on: lane) }
        await lane.eras.synchronize()
        let failure = await policies.synchronize()
        let revocations = RevocationFollower(
            log: lane.revocationLog, known: shared.revocations, clock: shared.clock, serverLog: shared.log)
        // Until this has succeeded once, tokens meet an outage. From then on, what was last read holds.
        try? await revocations.synchronize()
        return failure
    }

    /// Passes this lane's counts and failures on to Redis.
    package func flush(isLast: Bool = false) async {
        await pool.loop.forEachConcurrently(all) { [redis] app in
            app.vouches.audit(to: app.audit, isLast: isLast)
            await app.decider.tally.flush(redisIsUp: redis.isConnected)
            await app.history.flush(app.decider.tally.totals, under: app.policies, redisIsUp: redis.isConnected)
            await app.decider.failures.flush(redisIsUp: redis.isConnected)
            guard app.settings.admissionOverbooking > 1 else { return }
            await app.challenges.overbooking.exchangeCounts(budget: app.policies.own.current.admissionsPerSecond)
        }
    }
}
