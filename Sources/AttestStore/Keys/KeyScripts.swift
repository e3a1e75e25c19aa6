import AttestRedis

/// The steps that must be atomic. Each touches one Cluster slot.
enum KeyScripts {
    /// KEYS: key, receipt. ARGV: record, packed receipt or nothing. Returns the record that was there, if any.
    static let enrol = RedisScript(
        """
        local existing = redis.call('GET', KEYS[1])
        if existing then return existing end
        redis.call('SET', KEYS[1], ARGV[1])
        if ARGV[2] ~= '' then redis.call('SET', KEYS[2], ARGV[2]) end
        return false
        """)

    /// As `enrol`, except that it merges with a record of the same subject: each field keeps the later of its values.
    static let adopt = RedisScript(
        fields + """
            local existing = redis.call('GET', KEYS[1])
            local key, new = parse(existing or ARGV[1]), parse(ARGV[1])
            if key.subject ~= new.subject then return existing end
            local isNewer = new.reportedAt > key.reportedAt
            if isNewer then key.metric, key.reportedAt = new.metric, new.reportedAt end
            if ARGV[2] ~= '' and (isNewer or not existing or redis.call('EXISTS', KEYS[2]) == 0) then
              redis.call('SET', KEYS[2], ARGV[2])
            end
            -- The window's bits from this one up stand for counters that the other verifier has seen.
            local firstUsed = key.highest - 1 - new.highest
            local function fill(half, from)
              local mask = 2 ^ math.max(0, math.min(32, from))
              return half % mask + 2 ^ 32 - mask
            end
            key.low, key.high = fill(key.low, firstUsed), fill(key.high, firstUsed - 32)
            key.highest, key.usedAt = math.max(key.highest, new.highest), math.max(key.usedAt, new.usedAt)
            key.revoked = math.max(key.revoked, new.revoked)
            if key.attestedAt == 0 then key.attestedAt = new.attestedAt end
            save(KEYS[1], key)
            return existing
            """)

    /// KEYS: key. A GET that, if it finds nothing, makes a write that leaves nothing, for the replicas to confirm.
    static let findAsPrimary = RedisScript(
        """
        local record = redis.call('GET', KEYS[1])
        if record then return record end
        redis.call('SET', KEYS[1], '')
        redis.call('DEL', KEYS[1])
        return false
        """)

    /// KEYS: key. Returns the record, if there is one.
    static let revoke = RedisScript(
        fields + """
            local record = redis.call('GET', KEYS[1])
            if not record then return false end
            local key = parse(record)
            key.revoked = 1
            return save(KEYS[1], key)
            """)

    /// KEYS: key, receipt. ARGV: risk, packed receipt. A later report stays. Returns the record, if there is one.
    static let replaceReceipt = RedisScript(
        fields + """
            local record = redis.call('GET', KEYS[1])
            if not record then return false end
            local key = parse(record)
            local metric, reportedAt = struct.unpack('>I4I6', ARGV[1])
            if reportedAt < key.reportedAt then return record end
            key.metric, key.reportedAt = metric, reportedAt
            redis.call('SET', KEYS[2], ARGV[2])
            return save(KEYS[1], key)
            """)

    /// KEYS: key, receipt, bucket. ARGV: subject. Returns 1 if the subject had the key.
    static let erase = RedisScript(
        fields + """
            local record = redis.call('GET', KEYS[1])
            if not record or parse(record).subject ~= ARGV[1] then return 0 end
            redis.call('DEL', unpack(KEYS))
            return 1
            """)

    /// KEYS: key. ARGV: subject, 1 or 0. The flag is 4, which release 0.1.0 keeps and ignores.
    static let setBlocked = RedisScript(
        fields + """
            local record = redis.call('GET', KEYS[1])
            if not record then return 0 end
            local key = parse(record)
            if key.subject ~= ARGV[1] then return 0 end
            key.otherFlags = key.otherFlags - key.otherFlags % 8 + 4 * ARGV[2]
            save(KEYS[1], key)
            return 1
            """)

    /// KEYS: key, receipt, bucket. ARGV: Unix seconds. Returns 1 if the key was last active before then, and is now gone.
    static let pruneKey = RedisScript(
        fields + """
            local record = redis.call('GET', KEYS[1])
            if not record then return 0 end
            local key = parse(record)
            local activeAt = math.max(key.usedAt, key.attestedAt / 1000)
            if key.revoked == 1 or activeAt == 0 or activeAt >= tonumber(ARGV[1]) then return 0 end
            redis.call('DEL', unpack(KEYS))
            return 1
            """)

    /// A record as a table, for the scripts that are off the fast path.
    private static let fields = """
        local head = '>BBI4I4I4I4I6c64'
        local function parse(record)
          if record:byte(1) ~= 1 then error('a key has an unknown format') end
          local key, _, flags = {metric = 0, reportedAt = 0}
          _, flags, key.highest, key.high, key.low, key.usedAt, key.attestedAt, key.point = struct.unpack(head, record)
          key.revoked, key.subject, key.otherFlags = flags % 2, record:sub(89), flags - flags % 4
          if flags % 4 > 1 then
            key.subject, key.metric, key.reportedAt = record:sub(89, -11), struct.unpack('>I4I6', record:sub(-10))
          end
          return key
        end
        local function save(name, key)
          local risk = key.reportedAt > 0 and struct.pack('>I4I6', key.metric, key.reportedAt) or ''
          local flags = key.otherFlags + key.revoked + (risk == '' and 0 or 2)
          local record = struct.pack(head, 1, flags, key.highest, key.high, key.low, key.usedAt, key.attestedAt, key.point)
          record = record .. key.subject .. risk
          redis.call('SET', name, record)
          return record
        end

        """
}
