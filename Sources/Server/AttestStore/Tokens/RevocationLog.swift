package import AttestRedis
import AttestSupport
package import FoundationEssentials

/// The latest revocations, blocks and lifted blocks of all apps, as one Redis stream. Servers follow it, so that they
/// can refuse a token without asking Redis.
package struct RevocationLog {
    package struct Entry: Equatable, Sendable {
        /// Redis's name for the entry, which starts with its time.
        package let position: String
        /// It stands for a key or a subject. Nil if the entry cannot be read.
        package let holder: UInt64?
        /// False if a block was lifted.
        package let isRevoked: Bool

        package var at: Date {
            Date(unixMilliseconds: RevocationLog.numbers(in: position).milliseconds)
        }
    }

    package static let usualCapacity = 150_000
    /// No token lasts longer.
    package static let keptSeconds = 7 * 86400
    private static let format: UInt8 = 1
    private static let holderSize = 8

    /// KEYS: stream. ARGV: the most entries, seconds to keep them, the record. Returns the entry's position.
    private static let append = RedisScript(
        """
        local position = redis.call('XADD', KEYS[1], 'MAXLEN', ARGV[1], '*', 'r', ARGV[3])
        redis.call('EXPIRE', KEYS[1], ARGV[2])
        return position
        """)

    package let capacity: Int
    private let redis: RedisClient
    private let name: [UInt8]
    /// It has the position of the first entry that was ever added, and so shows when the stream has lost its start.
    private let nameOfFirst: [UInt8]

    package init(redis: RedisClient, prefix: String, capacity: Int) {
        self.redis = redis
        self.capacity = capacity
        name = Keyspace.revocations(prefix: prefix)
        nameOfFirst = Keyspace.firstRevocation(prefix: prefix)
    }

    package func add(holder: UInt64, isRevoked: Bool) async throws(StoreUnavailable) {
        var record = [Self.format, isRevoked ? 1 : 0]
        record.append(bigEndian: holder, width: Self.holderSize)
        let command = RedisCommand(Self.append, keyCount: 1).adding(name).adding(capacity).adding(Self.keptSeconds)
        let addition = StoreOperation(redis.send(command.adding(record).durable())) {
            (reply) throws(StoreUnavailable) in try reply.string() ?? []
        }
        let position = try await addition.value
        try await redis.perform(RedisCommand("SET").adding(nameOfFirst).adding(position).adding("NX")).value
    }

    /// Oldest first, and including the entry at `position`.
    package func entries(from position: String?, atMost count: Int) -> StoreOperation<[Entry]> {
        let command = RedisCommand("XRANGE").adding(name).adding(position ?? "-").adding("+")
        return StoreOperation(redis.send(command.adding("COUNT").adding(count))) { (reply) throws(StoreUnavailable) in
            try reply.items().map(Self.entry)
        }
    }

    /// The first entries, and whether there were any before them that have been trimmed, have expired or were lost.
    package func start(atMost count: Int) async throws(StoreUnavailable) -> (entries: [Entry], lacksOlder: Bool) {
        // It is written after its entry and read before it, so an addition in between does not look like a loss.
        let first = try await redis.read(nameOfFirst).value.map { String(decoding: $0, as: UTF8.self) }
        let entries = try await entries(from: nil, atMost: count).value
        guard let oldest = entries.first else { return ([], first != nil) }
        if let first, Self.numbers(in: first) < Self.numbers(in: oldest.position) { return (entries, true) }
        let length = StoreOperation(redis.send(RedisCommand("XLEN").adding(name))) {
            (reply) throws(StoreUnavailable) in try reply.number()
        }
        return (entries, try await length.value >= capacity)
    }

    private static func numbers(in position: String) -> (milliseconds: Int64, sequence: Int64) {
        let parts = position.split(separator: "-").map { Int64($0) ?? 0 }
        return (parts.first ?? 0, parts.dropFirst().first ?? 0)
    }

    private static func entry(in reply: RedisReply) throws(StoreUnavailable) -> Entry {
        let parts = try reply.items()
        guard parts.count == 2, let name = try parts[0].string() else { throw StoreUnavailable(unexpected: reply) }
        let position = String(decoding: name, as: UTF8.self)
        guard let record = try? parts[1].strings().last, record.first == format, record.count == 2 + holderSize else {
            return Entry(position: position, holder: nil, isRevoked: true)
        }
        return Entry(position: position, holder: record.suffix(holderSize).bigEndianValue, isRevoked: record[1] == 1)
    }
}
