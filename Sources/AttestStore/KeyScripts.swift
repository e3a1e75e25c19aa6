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

    /// KEYS: index. ARGV: key identifier, and 1 to add it or 0 to remove it.
    static let updateIndex = RedisScript(
        """
        local index = redis.call('GET', KEYS[1]) or '\\1'
        if index:byte(1) ~= 1 then return redis.error_reply('ERR a subject index has an unknown format') end
        local ids = {}
        for at = 2, #index, 32 do
          local id = index:sub(at, at + 31)
          if id ~= ARGV[1] then ids[#ids + 1] = id end
        end
        if ARGV[2] == '1' then ids[#ids + 1] = ARGV[1] end
        if #ids == 0 then return redis.call('DEL', KEYS[1]) end
        -- APPEND would leave the string with twice the memory that it needs.
        return redis.call('SET', KEYS[1], '\\1' .. table.concat(ids))
        """)

    /// KEYS: key. ARGV: counter (4 bytes), time (4), window (1) and subject, packed into one.
    /// Returns -1 if the counter is accepted, -2 if the key is gone, -3 if it is revoked, and otherwise the highest.
    static let advanceCounter = RedisScript(advance + "return -1")

    /// The same, with the key's bucket as a second key and its size as a second argument. A replay draws nothing.
    /// If the bucket is empty, it returns -10 less the milliseconds to wait.
    static let advanceCounterAndDraw = RedisScript(
        TokenBucket.lua + advance + """
            local wait = draw(KEYS[2], 1, tonumber(ARGV[2]), ARGV[2] / 60)
            return wait == 0 and -1 or -10 - wait
            """)

    /// Bit n of the window's 64 says that `highest - 1 - n` is used. Lua's numbers hold 53 bits, so it has two halves,
    /// and multiplying by a power of two, which is exact, does the shifting.
    private static let advance = """
        local record, request = redis.call('GET', KEYS[1]), ARGV[1]
        if not record then return -2 end
        local format, flags, highest, high, low = struct.unpack('>BBI4I4I4', record)
        if format ~= 1 then return redis.error_reply('ERR a key has an unknown format') end
        if flags % 2 == 1 then return -3 end
        if record:sub(89) ~= request:sub(10) then return -2 end

        local counter, now, window = struct.unpack('>I4I4B', request)
        local ahead = counter - highest
        if ahead > 64 then
          highest, high, low = counter, 0, 0
        elseif ahead > 0 then
          local shifted = (low * 2 + 1) * 2 ^ (ahead - 1)
          high = (high * 2 ^ ahead) % 2 ^ 32 + math.floor(shifted / 2 ^ 32) % 2 ^ 32
          highest, low = counter, shifted % 2 ^ 32
        else
          if ahead == 0 or -ahead > window then return highest end
          local n = -ahead - 1
          local mask = 2 ^ (n % 32)
          if math.floor((n < 32 and low or high) / mask) % 2 == 1 then return highest end
          if n < 32 then low = low + mask else high = high + mask end
        end
        redis.call('SETRANGE', KEYS[1], '2', struct.pack('>I4I4I4I4', highest, high, low, now))

        """
}
