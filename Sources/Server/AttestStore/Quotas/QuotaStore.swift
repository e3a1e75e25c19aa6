package import AttestModel
package import AttestNetworking
package import AttestRedis
import AttestSupport
package import FoundationEssentials

/// One app's counts and tiers. `QuotaMeter` does the charging.
package struct QuotaStore {
    private static let timeSize = 6

    let redis: RedisClient
    let clock: WallClock
    let tiers: QuotaTable
    let nameOfSecret: [UInt8]
    private let keyspace: Keyspace

    package init(redis: RedisClient, keyspace: Keyspace, clock: WallClock) {
        self.redis = redis
        self.keyspace = keyspace
        self.clock = clock
        tiers = QuotaTable(ofTiersIn: keyspace)
        nameOfSecret = keyspace.quotaRecord("secret")
    }

    /// It takes one round trip.
    package func read(_ quotas: [QuotaSettings], of subject: SubjectTag) async throws(StoreUnavailable)
        -> GetQuotasResponse
    {
        let now = clock.now
        let spans = quotas.map { $0.window.span(around: now.unixSeconds) }
        let counts = zip(quotas, spans).map { field(of: $0.owner(for: subject), in: table(of: $0, during: $1)) }
        let tier = try await field(of: subject, in: tiers).value.flatMap { Self.tier(in: $0, at: now) }
        let used = try await values(of: counts).map { Self.count(in: $0 ?? []) }
        let standings = quotas.enumerated().map { index, quota in
            let limit = tier.flatMap { quota.tiers[$0.name] } ?? quota.limit
            return quota.standing(limit: limit, used: used[index], during: spans[index])
        }
        return GetQuotasResponse(quotas: standings, tier: tier)
    }

    /// A tier that is nil or has ended removes the subject's.
    package func setTier(_ tier: Tier?, for subject: SubjectTag) -> StoreOperation<Void> {
        guard let record = record(of: tier) else {
            return redis.perform(command("HDEL", on: subject, in: tiers).durable())
        }
        return redis.perform(command("HSET", on: subject, in: tiers).adding(record).durable())
    }

    /// Nil until the app's first charge.
    package func secret() -> StoreOperation<[UInt8]?> {
        redis.read(nameOfSecret)
    }

    /// Adds `change` to the counts that were charged at that time, unless the charge is marked as settled.
    package func settle(
        _ id: [UInt8], by change: Int, in quotas: [QuotaSettings], of subject: SubjectTag, chargedAt time: Int,
        markFor markLifetime: Int
    ) -> StoreOperation<Bool> {
        let owners = quotas.map { $0.owner(for: subject) }
        let counts = zip(quotas, owners).map { table(of: $0, during: $0.window.span(around: time)).name(for: $1) }
        let command = RedisCommand(.settle, keyCount: 1 + counts.count)
            .adding(keyspace.quotaRecord("settled:\(hex(id))")).adding(each: counts)
            .adding(markLifetime).adding(change).adding(each: owners.map(\.bytes))
        return redis.attempt(command.durable())
    }

    /// The first subject that has offered to pay for another issuer's token.
    package func payer(ofToken number: UInt64, until end: Date, offered: SubjectTag) -> StoreOperation<SubjectTag> {
        let lifetime = min(max(0, end.timeIntervalSince(clock.now)), 366 * 86400) + 60
        let command = RedisCommand(.firstPayer, keyCount: 1).adding(keyspace.quotaRecord("payer:\(number)"))
            .adding(offered.bytes).adding(Int(1000 * lifetime))
        return StoreOperation(redis.send(command.durable())) { (reply) throws(StoreUnavailable) in
            guard let tag = SubjectTag(bytes: try reply.string() ?? []) else {
                throw StoreUnavailable(unexpected: reply)
            }
            return tag
        }
    }

    func table(of quota: QuotaSettings, during span: QuotaWindow.Span) -> QuotaTable {
        QuotaTable(of: quota, during: span, in: keyspace)
    }

    func command(_ name: StaticString, on subject: SubjectTag, in table: QuotaTable) -> RedisCommand {
        RedisCommand(name).adding(table.name(for: subject)).adding(subject.bytes)
    }

    /// Nil for a tier that has ended.
    func record(of tier: Tier?) -> [UInt8]? {
        guard let tier, tier.until ?? .distantFuture > clock.now else { return nil }
        var record: [UInt8] = []
        record.append(bigEndian: UInt64(tier.until?.unixMilliseconds ?? 0), width: Self.timeSize)
        return record + tier.name.utf8
    }

    /// Nil for a tier that has ended.
    static func tier(in record: [UInt8], at now: Date) -> Tier? {
        let end = Int64(record.prefix(timeSize).bigEndianValue)
        guard end == 0 || now.unixMilliseconds < end else { return nil }
        let name = String(decoding: record.dropFirst(timeSize), as: UTF8.self)
        return Tier(name: name, until: end == 0 ? nil : Date(unixMilliseconds: end))
    }

    static func count(in record: [UInt8]) -> UInt64 {
        UInt64(String(decoding: record, as: UTF8.self)) ?? 0
    }

    private func field(of subject: SubjectTag, in table: QuotaTable) -> StoreOperation<[UInt8]?> {
        StoreOperation(redis.send(command("HGET", on: subject, in: table))) { (reply) throws(StoreUnavailable) in
            try reply.string()
        }
    }
}

extension QuotaSettings {
    func standing(limit: UInt64, used: UInt64, during span: QuotaWindow.Span) -> Quota {
        Quota(name: name, limit: limit, used: used, span: span, isPerApp: isPerApp, isShadow: isShadow)
    }
}
