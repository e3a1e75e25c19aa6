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
    let history: HistoryRecorder
    let challenges: ChallengeIssuer
    let audit: AuditLog
    let issuers: [Issuer]
    let vouches: VouchCounter
    /// Nil for an app without an `apple` section.
    let apple: AppleClient?

    /// `old` is this app before a reload, whose counts and limits go on.
    init(_ entry: Apps.Shared.Entry, on lane: LaneContext, succeeding old: App?) {
        let settings = entry.settings
        self.lane = lane
        rules = AppRules(settings)
        stores = AppStores(of: settings, on: lane)
        audit = AuditLog(log: lane.shared.log, loop: lane.pool.loop, app: settings.name)
        policies = AppPolicies(entry, stores: stores, audit: audit, on: lane)

        let tally = old?.decider.tally ?? Tally(store: stores.stats, clock: lane.clock)
        // Each environment has its own failures in Redis.
        let keptFailures = old?.settings.environment == settings.environment ? old?.decider.failures : nil
        let failures = keptFailures ?? FailureLog(store: stores.failures, tally: tally, clock: lane.clock)
        decider = Decider(
            policies: policies, exemptions: stores.exemptions, tally: tally, failures: failures, clock: lane.clock)
        history = old?.history ?? HistoryRecorder(store: stores.history, clock: lane.clock)

        challenges = ChallengeIssuer(
            rules: rules, stores: stores, policies: policies, tally: tally, on: lane, succeeding: old?.challenges)
        issuers = settings.providers.compactMap { [rules] provider in
            guard let issuer = provider.issuer, let keys = lane.shared.issuerKeys["\(issuer.keysURL)"] else {
                return nil
            }
            return Issuer(provider: provider.name, settings: issuer, keys: keys, appScope: rules.scope)
        }
        vouches = old?.vouches ?? VouchCounter()
        apple = settings.apple.map { AppleClient($0, over: lane.shared.http, on: lane.pool.loop) }
    }

    var settings: AppSettings {
        rules.settings
    }
}
