package import AttestRedis

/// Which policies have been written lately, for all apps. A server with many policies then need not read them all.
package struct PolicyChanges {
    /// How long a change stays listed at least.
    package static let keptSeconds = 30
    private static let format: UInt8 = 1

    /// KEYS: changes. ARGV: seconds to keep them, and a policy that is about to change.
    private static let add = RedisScript(
        """
        local now = redis.call('TIME')[1]
        redis.call('ZADD', KEYS[1], now, ARGV[2])
        redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[1] - 1)
        return redis.call('EXPIRE', KEYS[1], ARGV[1])
        """)

    private let redis: RedisClient
    private let name: [UInt8]

    package init(redis: RedisClient, prefix: String) {
        self.redis = redis
        name = Keyspace.policyChanges(prefix: prefix)
    }

    /// Call this before the write, so that no change can go unlisted.
    package func announce(_ policy: PolicyStore) -> StoreOperation<Void> {
        let command = RedisCommand(Self.add, keyCount: 1).adding(name).adding(Self.keptSeconds)
        return redis.perform(command.adding([Self.format] + policy.name))
    }

    /// The names of the policies, as `PolicyStore` has them.
    package func recent() -> StoreOperation<[[UInt8]]> {
        let command = RedisCommand("ZRANGE").adding(name).adding(0).adding(-1)
        return StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in
            try reply.strings().filter { $0.first == Self.format }.map { Array($0.dropFirst()) }
        }
    }
}
