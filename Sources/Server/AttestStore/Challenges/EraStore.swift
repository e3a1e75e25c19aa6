package import AttestRedis

/// The era that all servers on one Redis share.
package struct EraStore {
    private let redis: RedisClient
    private let prefix: String

    package init(redis: RedisClient, prefix: String) {
        self.redis = redis
        self.prefix = prefix
    }

    package func read() -> StoreOperation<Era?> {
        redis.read(Keyspace.era(prefix: prefix)).map { (record) throws(StoreUnavailable) in try record.map(Era.init) }
    }

    /// False if what is stored is no longer `stored`.
    package func replace(_ stored: Era?, with era: Era) -> StoreOperation<Bool> {
        redis.replace(stored?.record ?? [], with: era.record, under: Keyspace.era(prefix: prefix))
    }

    /// Shows the watch the count of runs, so that a server without traffic notices a loss too.
    package func showRuns(to watch: EraWatch) async {
        let expected = watch.highest(.overall)
        let read = redis.read(Keyspace.runs(.overall, prefix: prefix))
        guard case .success(let digits) = await read.settled().outcome else { return }
        let runs = Int64(String(decoding: digits ?? [], as: UTF8.self)) ?? 0
        watch.note(runs, in: .overall, expectingAtLeast: expected)
    }
}
