import AttestRedis
import AttestStore

/// One app's records in Redis, as one lane reaches them.
final class AppStores {
    let keyspace: Keyspace
    let keys: KeyStore
    let counters: CounterStore
    let challenges: ChallengeStore
    let admissions: AdmissionBuckets
    let blocks: BlockStore
    let exemptions: ExemptionStore
    let links: LinkStore
    let failures: FailureStore
    let quotas: QuotaStore
    let stats: StatsStore
    let history: HistoryStore
    let refreshes: RefreshQueue

    init(of app: AppSettings, on lane: LaneContext) {
        let redis = lane.redis
        keyspace = Keyspace(prefix: lane.server.prefix, app: app.name, environment: app.environment)
        keys = KeyStore(redis: redis, keyspace: keyspace)
        counters = CounterStore(redis: redis, keyspace: keyspace, clock: lane.clock) { lane.eras.current?.watch }
        challenges = ChallengeStore(redis: redis, keyspace: keyspace, clock: lane.clock)
        admissions = AdmissionBuckets(redis: redis, keyspace: keyspace)
        blocks = BlockStore(redis: redis, keyspace: keyspace)
        exemptions = ExemptionStore(redis: redis, keyspace: keyspace, clock: lane.clock)
        links = LinkStore(redis: redis, keyspace: keyspace)
        failures = FailureStore(redis: redis, keyspace: keyspace, clock: lane.clock)
        quotas = QuotaStore(redis: redis, keyspace: keyspace, clock: lane.clock)
        stats = StatsStore(redis: redis, keyspace: keyspace)
        history = HistoryStore(redis: redis, keyspace: keyspace)
        refreshes = RefreshQueue(redis: redis, keyspace: keyspace)
    }
}
