import AttestHTTP
import AttestModel
import AttestRedis
import AttestStore

/// The parts of one app on one lane. It only puts them together: the flows do the work.
final class App {
    let rules: AppRules
    let lane: LaneContext
    let stores: AppStores
    let policies: AppPolicies
    let decider: Decider
    let challenges: ChallengeIssuer
    let quotas: AppQuotas
    let audit: AuditLog
    let issuers: [Issuer]
    let vouches: VouchCounter
    /// Nil for an app without an `apple` section.
    let apple: AppleClient?

    /// `old` is this app before a reload, whose counts and limits go on.
    init(_ entry: ServerState.Entry, on lane: LaneContext, succeeding old: App?) {
        let settings = entry.settings
        self.lane = lane
        rules = AppRules(settings)
        stores = AppStores(of: settings, on: lane)
        audit = AuditLog(log: lane.server.log, loop: lane.pool.loop, app: settings.name)
        policies = AppPolicies(entry, stores: stores, audit: audit, on: lane)

        let tally = old?.decider.tally ?? Tally(stats: stores.stats, history: stores.history, clock: lane.clock)
        // Each environment has its own failures in Redis.
        let keptFailures = old?.settings.environment == settings.environment ? old?.decider.failures : nil
        let failures = keptFailures ?? FailureLog(store: stores.failures, tally: tally, clock: lane.clock)
        decider = Decider(
            of: settings.name, policies: policies, exemptions: stores.exemptions, tally: tally, failures: failures,
            on: lane)

        challenges = ChallengeIssuer(
            rules: rules, stores: stores, policies: policies, tally: tally, on: lane, succeeding: old?.challenges)
        quotas = AppQuotas(of: settings, store: stores.quotas, tally: tally, on: lane)
        issuers = settings.providers.compactMap { [rules] provider in
            guard let issuer = provider.issuer, let keys = lane.server.issuerKeys["\(issuer.keysURL)"] else {
                return nil
            }
            return Issuer(provider: provider.name, settings: issuer, keys: keys, appScope: rules.scope)
        }
        vouches = old?.vouches ?? VouchCounter()
        apple = settings.apple.map { AppleClient($0, over: lane.server.http, on: lane.pool.loop) }
    }

    var settings: AppSettings {
        rules.settings
    }

    /// Passes this lane's counts and failures on to Redis and to the audit log.
    func flush(isLast: Bool) async {
        vouches.audit(to: audit, isLast: isLast)
        await decider.tally.flush(under: policies, redisIsUp: lane.redis.isConnected)
        await decider.failures.flush(redisIsUp: lane.redis.isConnected)
        guard settings.admissionOverbooking > 1 else { return }
        await challenges.overbooking.exchangeCounts(budget: policies.own.current.admissionsPerSecond)
    }
}
