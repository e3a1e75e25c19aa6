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
            key.highest = math.max(key.highest, new.highest)
            -- A known use outranks the time of an import.
            local function rank(side) return side.usedAt == 0 and 0 or hasFlag(side.flags, USE_UNKNOWN) and 1 or 2 end
            if rank(new) > rank(key) or (rank(new) == rank(key) and new.usedAt > key.usedAt) then
              key.usedAt = new.usedAt
              setFlag(key, USE_UNKNOWN, hasFlag(new.flags, USE_UNKNOWN))
            end
            if hasFlag(new.flags, REVOKED) then setFlag(key, REVOKED, true) end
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
            setFlag(key, REVOKED, true)
            return save(KEYS[1], key)
            """)

    /// KEYS: key, receipt. ARGV: risk, packed receipt. A later report stays. Returns the record, if there is one.
    static let replaceReceipt = RedisScript(
        fields + """
            local record = redis.call('GET', KEYS[1])
            if not record then return false end
            local key = parse(record)
            local metric, reportedAt = struct.unpack(RISK, ARGV[1])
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

    /// KEYS: key. ARGV: subject, and 1 to block or 0 to lift.
    static let setBlocked = RedisScript(
        fields + """
            local record = redis.call('GET', KEYS[1])
            if not record then return 0 end
            local key = parse(record)
            if key.subject ~= ARGV[1] then return 0 end
            setFlag(key, BLOCKED, ARGV[2] == '1')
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
            if hasFlag(key.flags, REVOKED) or activeAt == 0 or activeAt >= tonumber(ARGV[1]) then return 0 end
            redis.call('DEL', unpack(KEYS))
            return 1
            """)

    /// KEYS: key. ARGV: Unix seconds, which become the time of the key's import unless it has been used.
    static let startIdleness = RedisScript(
        fields + """
            local record = redis.call('GET', KEYS[1])
            if not record then return 0 end
            local key = parse(record)
            if key.usedAt ~= 0 then return 0 end
            key.usedAt = tonumber(ARGV[1])
            setFlag(key, USE_UNKNOWN, true)
            save(KEYS[1], key)
            return 1
            """)

    /// A record as a table, for the scripts that are off the fast path.
    private static let fields =
        KeyLayout.lua + """
            local HEAD, RISK = '>BBI4I4I4I4I6c64', '>I4I6'

            local function setFlag(key, flag, isSet)
              if hasFlag(key.flags, flag) then key.flags = key.flags - flag end
              if isSet then key.flags = key.flags + flag end
            end

            local function parse(record)
              if record:byte(1) ~= FORMAT then error('a key has an unknown format') end
              local key, _ = {metric = 0, reportedAt = 0}
              _, key.flags, key.highest, key.high, key.low, key.usedAt, key.attestedAt, key.point =
                struct.unpack(HEAD, record)
              local hasRisk = hasFlag(key.flags, HAS_RISK)
              key.subject = subjectOf(record, hasRisk)
              if hasRisk then key.metric, key.reportedAt = struct.unpack(RISK, record:sub(-RISK_SIZE)) end
              return key
            end

            local function save(name, key)
              local hasRisk = key.reportedAt > 0
              setFlag(key, HAS_RISK, hasRisk)
              local head = struct.pack(
                HEAD, FORMAT, key.flags, key.highest, key.high, key.low, key.usedAt, key.attestedAt, key.point)
              local risk = hasRisk and struct.pack(RISK, key.metric, key.reportedAt) or ''
              local record = head .. key.subject .. risk
              redis.call('SET', name, record)
              return record
            end

            """
}
