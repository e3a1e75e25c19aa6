package import AttestModel
package import AttestNetworking
package import AttestRedis
import AttestSupport
package import FoundationEssentials

/// One app's exemptions. Each record holds its end, and Redis drops it then.
package struct ExemptionStore {
    private static let format: UInt8 = 1
    private static let timeSize = 6

    private let redis: RedisClient
    private let keyspace: Keyspace
    private let clock: WallClock

    package init(redis: RedisClient, keyspace: Keyspace, clock: WallClock) {
        self.redis = redis
        self.keyspace = keyspace
        self.clock = clock
    }

    /// It takes one read. A block outranks an exemption.
    package func standing(of subject: SubjectTag) -> StoreOperation<Standing> {
        let command = RedisCommand("MGET").adding(keyspace.block(of: subject)).adding(keyspace.exemption(of: subject))
        return StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in
            let records = try reply.items()
            guard records.count == 2 else { throw StoreUnavailable(unexpected: reply) }
            if try records[0].string() != nil { return .blocked }
            return try Self.end(in: records[1].string()) == nil ? .ordinary : .exempt
        }
    }

    package func end(for subject: SubjectTag) -> StoreOperation<Date?> {
        redis.read(keyspace.exemption(of: subject)).map(Self.end)
    }

    /// An end that is nil or has passed removes the exemption.
    package func setEnd(_ end: Date?, for subject: SubjectTag) -> StoreOperation<Void> {
        let name = keyspace.exemption(of: subject)
        let millisecondsLeft = end.map { $0.unixMilliseconds - clock.now.unixMilliseconds } ?? 0
        guard let end, millisecondsLeft > 0 else { return redis.perform(RedisCommand("DEL").adding(name).durable()) }
        var record = [Self.format]
        record.append(bigEndian: UInt64(end.unixMilliseconds), width: Self.timeSize)
        let command = RedisCommand("SET").adding(name).adding(record).adding("PX").adding(Int(millisecondsLeft))
        return redis.perform(command.durable())
    }

    private static func end(in record: [UInt8]?) throws(StoreUnavailable) -> Date? {
        guard let record else { return nil }
        guard record.first == format, record.count == 1 + timeSize else {
            throw StoreUnavailable(unreadable: "exemption", format: record.first)
        }
        return Date(unixMilliseconds: Int64(record.dropFirst().bigEndianValue))
    }
}
