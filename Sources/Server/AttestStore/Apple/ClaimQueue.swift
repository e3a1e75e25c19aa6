import AttestCrypto
package import AttestRedis
import AttestSupport

/// The claims of all servers that wait for their turn at Apple, in the order in which they came.
///
/// Each holds its place by a lease, so that a server which dies does not stop the queue for good.
package struct ClaimQueue {
    package struct Ticket {
        fileprivate let member = [ClaimQueue.format] + secureRandomBytes(16)

        package init() {}
    }

    package struct Place {
        package let claimsAhead: Int
        /// False if the ticket has just joined, be it for the first time or after its place was lost.
        package let wasKept: Bool
    }

    private static let format: UInt8 = 1

    /// KEYS: queue, leases. ARGV: ticket, how many may have their turn, the lease in milliseconds of a ticket that waits
    /// and of one that has its turn. Returns the number ahead of it, and 1 if it has just joined.
    private static let hold = RedisScript(
        """
        local time = redis.call('TIME')
        local now = time[1] * 1000 + math.floor(time[2] / 1000)
        for _, lapsed in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now)) do
          redis.call('ZREM', KEYS[1], lapsed)
          redis.call('ZREM', KEYS[2], lapsed)
        end

        local last = redis.call('ZRANGE', KEYS[1], -1, -1)[1]
        local hasJoined = redis.call('ZADD', KEYS[1], 'NX', last and redis.call('ZSCORE', KEYS[1], last) + 1 or 1, ARGV[1])
        local ahead = redis.call('ZRANK', KEYS[1], ARGV[1])
        redis.call('ZADD', KEYS[2], now + (ahead < tonumber(ARGV[2]) and ARGV[4] or ARGV[3]), ARGV[1])
        return {ahead, hasJoined}
        """)

    /// KEYS: queue, leases. ARGV: ticket.
    private static let leave = RedisScript(
        """
        redis.call('ZREM', KEYS[1], ARGV[1])
        return redis.call('ZREM', KEYS[2], ARGV[1])
        """)

    private let redis: RedisClient
    private let names: [[UInt8]]

    package init(redis: RedisClient, prefix: String, team: String) {
        self.redis = redis
        names = Keyspace.claimQueue(prefix: prefix, team: team)
    }

    /// Joins the queue or renews the lease. The first `turns` in the queue have their turn.
    package func hold(_ ticket: Ticket, turns: Int, whileWaiting: Duration, inTurn: Duration) -> StoreOperation<Place> {
        let command = RedisCommand(Self.hold, keyCount: 2).adding(each: names).adding(ticket.member).adding(turns)
            .adding(Int(whileWaiting.wholeMilliseconds)).adding(Int(inTurn.wholeMilliseconds))
        return StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in
            let numbers = try reply.items().compactMap(\.wholeNumber)
            guard numbers.count == 2 else { throw StoreUnavailable(unexpected: reply) }
            return Place(claimsAhead: Int(numbers[0]), wasKept: numbers[1] == 0)
        }
    }

    /// It does not wait for the answer, since the lease ends the place anyway.
    package func leave(_ ticket: Ticket) {
        _ = redis.send(RedisCommand(Self.leave, keyCount: 2).adding(each: names).adding(ticket.member))
    }
}
