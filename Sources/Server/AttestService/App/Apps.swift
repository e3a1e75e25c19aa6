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
        /// By provider.
        package let isKeyFetchFailing: [String: Bool]
        package let quotas: [QuotaSettings]
        /// The quotas that all subjects share, as the first lane last read them.
        package let budgets: [Quota]
    }

    /// Well within the two seconds that the contract gives policies and counts.
    package static let synchronizationInterval = Duration.milliseconds(500)

    private(set) var all: [App] = []
    private(set) var subjectHeaders: [[UInt8]] = []
    private var byName: [String: App] = [:]
    private(set) var lane: LaneContext
    private var policies: PolicyFollower

    package init(_ server: ServerState, redis: RedisClient, pool: WorkerPool) {
        lane = LaneContext(server, redis: redis, pool: pool)
        policies = PolicyFollower([], on: lane)
        replace(with: server)
    }

    /// From now on a new connection is compared with the era at once, so that no device has to be the first to notice.
    package func watchConnections() {
        lane.redis.whenConnected = { [weak self] in self?.lane.eras.afterNextRead { _ in } }
    }

    package var names: [String] {
        all.map(\.settings.name)
    }

    package var tokens: TokenAuthority? {
        lane.server.tokens
    }

    package var isInEmergencyShadow: Bool {
        lane.server.isInEmergencyShadow
    }

    /// The keys and subjects whose tokens the server refuses.
    package var revocationCount: Int {
        lane.server.revocations.count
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
                activity: app.decider.tally.activity,
                isKeyFetchFailing: Dictionary(
                    uniqueKeysWithValues: app.issuers.map { ($0.provider, $0.keys.current.hasLastFetchFailed) }),
                quotas: app.settings.quotas, budgets: app.quotas.budgets)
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

    /// The app, for a call whose answer depends on its policy.
    func readyToDecide(_ name: String, for call: CallContext) throws(CallFailure) -> App {
        let app = try named(name, for: call)
        try app.policies.checkIsReadyToDecide()
        return app
    }

    /// An app that stays keeps its counts.
    package func replace(with server: ServerState) {
        lane = LaneContext(server, redis: lane.redis, pool: lane.pool)
        all = server.entries.map { App($0, on: lane, succeeding: byName[$0.settings.name]) }
        byName = Dictionary(uniqueKeysWithValues: all.map { ($0.settings.name, $0) })
        policies = PolicyFollower(all.flatMap(\.policies.all), on: lane)
        subjectHeaders = Set(all.compactMap(\.settings.subjectHeader)).map { Array($0.utf8) }
    }

    /// Reads the policies of the apps and actions that a reload adds, so that they can answer from their first call.
    package func readPolicies(newIn next: ServerState) async -> StoreUnavailable? {
        let lane = LaneContext(next, redis: lane.redis, pool: lane.pool)
        let nextApps = next.entries.map { App($0, on: lane, succeeding: nil) }
        let unread = nextApps.flatMap(\.policies.all).filter { !$0.hasBeenRead }
        return await PolicyFollower(unread, on: lane).synchronize()
    }

    /// Returns once each issuer has been asked for its keys and has answered or failed, which takes five seconds at most.
    package func fetchIssuerKeys(newIn next: ServerState) async {
        for keys in next.issuerKeys.values { keys.fetchIfDue(on: lane) }
        while !next.issuerKeys.values.allSatisfy(\.current.hasBeenTried) {
            await lane.pool.loop.sleep(for: .milliseconds(5))
        }
    }

    /// Reads the era, the policies and the revocations, for all lanes. Returns the failure if a policy
    /// was not read.
    @discardableResult
    package func synchronize() async -> StoreUnavailable? {
        for keys in lane.server.issuerKeys.values { keys.fetchIfDue(on: lane) }
        for app in all { app.quotas.refreshBudgets() }
        await lane.eras.synchronize()
        let failure = await policies.synchronize()
        let revocations = RevocationFollower(
            log: lane.revocationLog, known: lane.server.revocations, clock: lane.server.clock,
            serverLog: lane.server.log)
        // Until this has succeeded once, tokens meet an outage. From then on, what was last read holds.
        try? await revocations.synchronize()
        return failure
    }

    /// Passes this lane's counts and failures on to Redis.
    package func flush(isLast: Bool = false) async {
        await lane.pool.loop.forEachConcurrently(all) { app in await app.flush(isLast: isLast) }
    }
}
