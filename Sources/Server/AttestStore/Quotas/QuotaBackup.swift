package import AttestModel
import AttestNetworking
import AttestRedis
import AttestSupport
import FoundationEssentials

// Tiers and counts, on their way into a backup and out of one.
extension QuotaStore {
    private static let maxHashesAtOnce = 64

    /// The allowances in the order of their tags, up to a page's size. A page is empty only at the end.
    package func page(of quotas: [QuotaSettings], after last: SubjectTag?) async throws(StoreUnavailable)
        -> [SubjectRecord]
    {
        var page: [SubjectRecord] = []
        var size = 0
        var next = last.map(QuotaTable.hashNumber) ?? 0
        // The hashes may be empty or huge, so it starts with one and takes more each time.
        var step = 1
        while next < QuotaTable.hashCount {
            let numbers = next..<min(next + step, QuotaTable.hashCount)
            for record in try await records(of: quotas, inHashes: numbers) {
                if let last, !last.bytes.lexicographicallyPrecedes(record.tag.bytes) { continue }
                size += record.sizeBound
                guard size <= ExportPage.maxBytes else { return page }
                page.append(record)
            }
            next = numbers.upperBound
            step = min(2 * step, Self.maxHashesAtOnce)
        }
        return page
    }

    /// It lowers no count and replaces no tier. A count of another window than the present one is left out.
    package func restore(_ allowance: Allowance, of subject: SubjectTag, in quotas: [QuotaSettings])
        -> [StoreOperation<Void>]
    {
        let now = clock.now
        var commands: [RedisCommand] = []
        if let record = record(of: allowance.tier) {
            commands.append(command("HSETNX", on: subject, in: tiers).adding(record))
        }
        for use in allowance.uses {
            guard let quota = quotas.first(where: { $0.name == use.quota }) else { continue }
            let span = quota.window.span(around: now.unixSeconds)
            guard span.start == use.windowStart.unixSeconds else { continue }
            let lifetime = QuotaTable.expiry(of: span).map { "\($0 * 1000 - Int(now.unixMilliseconds))" } ?? ""
            commands.append(
                RedisCommand(.raiseCount, keyCount: 1).adding(table(of: quota, during: span).name(for: subject))
                    .adding(subject.bytes).adding("\(use.used)").adding(lifetime))
        }
        return commands.map { redis.perform($0.durable()) }
    }

    private func records(of quotas: [QuotaSettings], inHashes numbers: Range<Int>) async throws(StoreUnavailable)
        -> [SubjectRecord]
    {
        let now = clock.now
        var allowances: [SubjectTag: Allowance] = [:]
        for (tag, record) in try await fields(of: tiers, inHashes: numbers) {
            allowances[tag] = Self.tier(in: record, at: now).map { Allowance(tier: $0) }
        }
        for quota in quotas {
            let span = quota.window.span(around: now.unixSeconds)
            for (tag, record) in try await fields(of: table(of: quota, during: span), inHashes: numbers) {
                let use = Allowance.Use(
                    quota: quota.name, window: quota.window.text, windowStart: Date(unixSeconds: span.start),
                    used: Self.count(in: record))
                allowances[tag, default: Allowance()].uses.append(use)
            }
        }
        return allowances.sorted { $0.key.bytes.lexicographicallyPrecedes($1.key.bytes) }.map { tag, allowance in
            var record = SubjectRecord(tag: tag)
            record.allowance = allowance
            return record
        }
    }

    private func fields(of table: QuotaTable, inHashes numbers: Range<Int>) async throws(StoreUnavailable)
        -> [(SubjectTag, [UInt8])]
    {
        let reads = numbers.map { number in
            StoreOperation(redis.send(RedisCommand("HGETALL").adding(table.name(ofHash: number)))) {
                (reply) throws(StoreUnavailable) in try reply.strings()
            }
        }
        let texts = Array(try await values(of: reads).joined())
        return stride(from: 0, to: texts.count - 1, by: 2).compactMap { index in
            SubjectTag(bytes: texts[index]).map { ($0, texts[index + 1]) }
        }
    }
}
