package import AttestModel
package import AttestRedis

/// The policy of one app or of one of its actions, once it has been updated.
package struct PolicyStore {
    /// KEYS: policy. ARGV: the version that is expected there (8 bytes, or nothing for no record), the new record.
    private static let replace = RedisScript(
        """
        local record = redis.call('GET', KEYS[1]) or ''
        local VERSION_FIRST, VERSION_LAST = \(Policy.versionInRecord.lowerBound + 1), \(Policy.versionInRecord.upperBound)
        if record:sub(VERSION_FIRST, VERSION_LAST) ~= ARGV[1] then return 0 end
        redis.call('SET', KEYS[1], ARGV[2])
        return 1
        """)

    /// Its name in Redis.
    package let name: [UInt8]
    private let redis: RedisClient

    package init(redis: RedisClient, keyspace: Keyspace, action: String? = nil) {
        self.redis = redis
        name = keyspace.policy(action: action)
    }

    package func read() -> StoreOperation<Policy?> {
        StoreOperation(redis.send(RedisCommand("GET").adding(name))) { (reply) throws(StoreUnavailable) in
            try reply.string().map(Policy.init)
        }
    }

    /// False if what is stored is no longer `stored`.
    package func replace(_ stored: Policy?, with policy: Policy) -> StoreOperation<Bool> {
        let expected = stored.map { Array($0.record[Policy.versionInRecord]) } ?? []
        let command = RedisCommand(Self.replace, keyCount: 1).adding(name).adding(expected).adding(policy.record)
        return redis.attempt(command.durable())
    }
}
