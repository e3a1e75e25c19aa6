package import AttestRedis
import AttestSupport
package import AttestVerifier

/// One app's keys by the time at which their receipts are next due, on Redis's clock. All servers take from it.
package struct RefreshQueue {
    package struct Claim: Equatable, Sendable {
        package let ids: [KeyID]
        /// The keys that are due and that no server has taken.
        package let backlog: Int
    }

    /// Each member starts with it.
    private static let format: UInt8 = 1

    private static let now = """
        local time = redis.call('TIME')
        local now = time[1] * 1000 + math.floor(time[2] / 1000)

        """

    /// KEYS: queue. ARGV: member, milliseconds from now, and 1 to move a member that is there.
    private static let schedule = RedisScript(
        now + """
            if ARGV[3] == '0' and redis.call('ZSCORE', KEYS[1], ARGV[1]) then return 0 end
            return redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
            """)

    /// KEYS: queue, bucket, pause. ARGV: the most to take, the rate, and the lease in milliseconds.
    /// Returns the backlog and the members taken. Those stay queued, at the lease's end, in case their server dies.
    private static let claim = RedisScript(
        TokenBucket.lua + now + """
            local taken, rate = {}, tonumber(ARGV[2])
            if redis.call('EXISTS', KEYS[3]) == 0 then
              for _, member in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now, 'LIMIT', 0, ARGV[1])) do
                if draw(KEYS[2], 1, math.max(1, rate / 2), rate) > 0 then break end
                redis.call('ZADD', KEYS[1], now + ARGV[3], member)
                taken[#taken + 1] = member
              end
            end
            return {redis.call('ZCOUNT', KEYS[1], '-inf', now), taken}
            """)

    private let redis: RedisClient
    private let names: [[UInt8]]

    package init(redis: RedisClient, keyspace: Keyspace) {
        self.redis = redis
        names = keyspace.refreshes
    }

    /// Leaves a key that is queued where it is.
    package func add(_ id: KeyID, dueIn wait: Duration) -> StoreOperation<Void> {
        schedule(id, in: wait, moving: false)
    }

    package func move(_ id: KeyID, toDueIn wait: Duration) -> StoreOperation<Void> {
        schedule(id, in: wait, moving: true)
    }

    package func remove(_ id: KeyID) -> StoreOperation<Void> {
        redis.perform(RedisCommand("ZREM").adding(names[0]).adding([Self.format] + id.bytes))
    }

    /// Takes due keys, at a rate that holds over all servers. No other claim gets them before `lease` has passed.
    package func claim(atMost limit: Int, perSecond: UInt32, lease: Duration) -> StoreOperation<Claim> {
        let command = RedisCommand(Self.claim, keyCount: 3).adding(each: names).adding(limit).adding(Int(perSecond))
            .adding(Int(lease.wholeMilliseconds))
        return StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in
            let parts = try reply.items()
            guard parts.count == 2, let backlog = parts[0].wholeNumber else {
                throw StoreUnavailable(unexpected: reply)
            }
            let members = try parts[1].strings().filter { $0.first == Self.format }
            return Claim(ids: members.map { KeyID(digest: Array($0.dropFirst())) }, backlog: Int(backlog))
        }
    }

    /// No server takes a key meanwhile.
    package func pause(for duration: Duration) -> StoreOperation<Void> {
        let command = RedisCommand("SET").adding(names[2]).adding(Int(Self.format))
        return redis.perform(command.adding("PX").adding(Int(duration.wholeMilliseconds)))
    }

    private func schedule(_ id: KeyID, in wait: Duration, moving: Bool) -> StoreOperation<Void> {
        let command = RedisCommand(Self.schedule, keyCount: 1).adding(names[0]).adding([Self.format] + id.bytes)
        return redis.perform(command.adding(Int(wait.wholeMilliseconds)).adding(moving ? 1 : 0))
    }
}
