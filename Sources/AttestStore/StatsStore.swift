package import AttestRedis

/// One app's counts, in a hash for each minute that all servers add to.
package struct StatsStore {
    package static let keptMinutes = 24 * 60
    /// Each field's name starts with the format's version.
    private static let format = "1:"

    /// KEYS: minute. ARGV: seconds to keep it, then names and amounts in turn.
    private static let add = RedisScript(
        """
        for at = 2, #ARGV, 2 do redis.call('HINCRBY', KEYS[1], ARGV[at], ARGV[at + 1]) end
        return redis.call('EXPIRE', KEYS[1], ARGV[1])
        """)

    private let redis: RedisClient
    private let keyspace: Keyspace

    package init(redis: RedisClient, keyspace: Keyspace) {
        self.redis = redis
        self.keyspace = keyspace
    }

    /// Minutes count from 1970.
    package func add(_ counts: [String: UInt64], toMinute minute: Int) -> StoreOperation<Void> {
        var command = RedisCommand(Self.add, keyCount: 1).adding(keyspace.stats(minute: minute))
            .adding((Self.keptMinutes + 2) * 60)
        for (name, count) in counts { command = command.adding(Self.format + name).adding(String(count)) }
        return redis.perform(command)
    }

    package func totals(overMinutes minutes: ClosedRange<Int>) async throws(StoreUnavailable) -> [String: UInt64] {
        let reads = minutes.map { minute in
            StoreOperation(redis.send(RedisCommand("HGETALL").adding(keyspace.stats(minute: minute)))) {
                (reply) throws(StoreUnavailable) in
                try reply.strings().map { String(decoding: $0, as: UTF8.self) }
            }
        }
        var totals: [String: UInt64] = [:]
        for read in reads {
            var texts = try await read.value[...]
            while let name = texts.popFirst(), let count = texts.popFirst() {
                guard name.hasPrefix(Self.format) else { continue }
                totals[String(name.dropFirst(Self.format.count)), default: 0] += UInt64(count) ?? 0
            }
        }
        return totals
    }
}
