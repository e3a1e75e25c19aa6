import AttestModel
package import AttestRedis

/// One app's counts, in hashes for each minute that all servers add to.
///
/// One hash has the totals, which every release reads. Another repeats the counts that have an action or a version.
package struct StatsStore {
    package static let keptMinutes = 24 * 60
    /// Devices choose their versions, so one minute's second hash is bounded. A day of full ones takes about 40 MB.
    private static let maxSplitBytes = 28_000
    /// What Redis needs for a field of a large hash, besides its name.
    private static let overheadOfAField = 64

    /// Each field's name starts with the format's version.
    private static let format = "1:"
    private static let keptSeconds = (keptMinutes + 2) * 60
    /// Reading a day in one go could hold up the loop, and the calls that are behind it at Redis.
    private static let minutesInOneRead = 10

    /// KEYS: minute. ARGV: seconds to keep it, then names and amounts in turn.
    private static let add = RedisScript(
        """
        for at = 2, #ARGV, 2 do redis.call('HINCRBY', KEYS[1], ARGV[at], ARGV[at + 1]) end
        return redis.call('EXPIRE', KEYS[1], ARGV[1])
        """)

    /// KEYS: minute. ARGV: seconds to keep it, then names and amounts in turn.
    ///
    /// If the hash is then too large, the least busy versions are counted as "other". It is their counts that decide,
    /// and not who came first, so invented versions cannot take the place of a busy real one.
    private static let addSplit = RedisScript(
        """
        local MAX_BYTES, OVERHEAD, OTHER = \(maxSplitBytes), \(overheadOfAField), '\(RequestLabels.otherVersions)'
        local LONGEST_NAME = 225
        for at = 2, #ARGV, 2 do redis.call('HINCRBY', KEYS[1], ARGV[at], ARGV[at + 1]) end
        redis.call('EXPIRE', KEYS[1], ARGV[1])
        if redis.call('HLEN', KEYS[1]) * (OVERHEAD + LONGEST_NAME) <= MAX_BYTES then return 1 end

        local fields, versions, versionsByName, size = redis.call('HGETALL', KEYS[1]), {}, {}, 0
        for at = 1, #fields, 2 do
          local fieldSize = OVERHEAD + #fields[at]
          size = size + fieldSize
          local stem, name = string.match(fields[at], '^(\(format)[^/]*/[^/]*/)(.+)$')
          if name and name ~= OTHER then
            if not versionsByName[name] then
              versionsByName[name] = {count = 0, size = 0, rows = {}}
              table.insert(versions, versionsByName[name])
            end
            local version = versionsByName[name]
            version.count, version.size = version.count + fields[at + 1], version.size + fieldSize
            table.insert(version.rows, {field = fields[at], other = stem .. OTHER, count = fields[at + 1]})
          end
        end

        table.sort(versions, function(left, right) return left.count < right.count end)
        for _, version in ipairs(versions) do
          if size <= MAX_BYTES then break end
          for _, row in ipairs(version.rows) do
            local isNew = redis.call('HINCRBY', KEYS[1], row.other, row.count) == tonumber(row.count)
            if isNew then size = size + OVERHEAD + #row.other end
            redis.call('HDEL', KEYS[1], row.field)
          end
          size = size - version.size
        end
        return 1
        """)

    private let redis: RedisClient
    private let keyspace: Keyspace

    package init(redis: RedisClient, keyspace: Keyspace) {
        self.redis = redis
        self.keyspace = keyspace
    }

    /// Minutes count from 1970.
    package func add(_ counts: [String: UInt64], toMinute minute: Int) -> StoreOperation<Void> {
        add(counts, to: keyspace.stats(minute: minute), with: Self.add)
    }

    /// Each name is an outcome, an action and a version, with a slash between them.
    package func add(split counts: [String: UInt64], toMinute minute: Int) -> StoreOperation<Void> {
        add(counts, to: keyspace.splitStats(minute: minute), with: Self.addSplit)
    }

    package func totals(overMinutes minutes: ClosedRange<Int>) async throws(StoreUnavailable) -> [String: UInt64] {
        var totals: [String: UInt64] = [:]
        try await forEachCount(in: minutes.map(keyspace.stats)) { name, count in
            totals[String(decoding: name, as: UTF8.self), default: 0] += count
        }
        return totals
    }

    /// Visits the newest minute first. A name comes once for each minute that has it.
    package func forEachSplitCount(overMinutes minutes: ClosedRange<Int>, _ visit: (ArraySlice<UInt8>, UInt64) -> Void)
        async throws(StoreUnavailable)
    {
        try await forEachCount(in: minutes.reversed().map(keyspace.splitStats), visit)
    }

    private func add(_ counts: [String: UInt64], to hash: [UInt8], with script: RedisScript) -> StoreOperation<Void> {
        var command = RedisCommand(script, keyCount: 1).adding(hash).adding(Self.keptSeconds)
        for (name, count) in counts { command = command.adding(Self.format + name).adding(String(count)) }
        return redis.perform(command)
    }

    private func forEachCount(in hashes: [[UInt8]], _ visit: (ArraySlice<UInt8>, UInt64) -> Void)
        async throws(StoreUnavailable)
    {
        let format = Array(Self.format.utf8)
        for start in stride(from: 0, to: hashes.count, by: Self.minutesInOneRead) {
            let reads = hashes[start...].prefix(Self.minutesInOneRead).map { hash in
                StoreOperation(redis.send(RedisCommand("HGETALL").adding(hash))) { (reply) throws(StoreUnavailable) in
                    try reply.strings()
                }
            }
            for texts in try await values(of: reads) {
                for position in stride(from: 0, to: texts.count - 1, by: 2) where texts[position].starts(with: format) {
                    let count = UInt64(String(decoding: texts[position + 1], as: UTF8.self)) ?? 0
                    visit(texts[position].dropFirst(format.count), count)
                }
            }
        }
    }
}
