import AttestRedis

/// The one script of an assertion. It judges the keys of many calls at once, since starting a script costs Redis
/// about a third of what the script then does for a key.
enum CounterScript {
    /// What a step replies, besides the highest counter for a replay, and a list with the key's risk if it is
    /// accepted and has one. A step that has a challenge adds a second reply, which is 1 if it has spent it.
    enum Code {
        static let accepted: Int64 = -1
        static let keyGone: Int64 = -2
        static let keyRevoked: Int64 = -3
        static let subjectBlocked: Int64 = -4
        /// The record could not be read, or the write was refused. Nothing has changed.
        static let notDone: Int64 = -5
        /// The milliseconds to wait are taken from this.
        static let rateLimited: Int64 = -10
    }

    /// KEYS: for each step its key, its bucket if it has a rate, and its challenge if it has one.
    /// ARGV: the numbers, and then each step's subject. The numbers are the time (4 bytes), and for each step its
    /// counter (4), window (1), assertions a minute (4) and whether it has a challenge (1).
    ///
    /// A key that may not be used spends nothing, and a replay draws nothing from the bucket.
    static let script = RedisScript(
        TokenBucket.lua + advance + """
            local replies, count, nextKey = {}, 0, 1
            local counter, window, perMinute, hasChallenge
            for step = 2, #ARGV do
              counter, window, perMinute, hasChallenge, nextNumber = unpack('>I4BI4B', numbers, nextNumber)
              local reply, isUsable, isFresh = advance(KEYS[nextKey], ARGV[step], counter, window)
              nextKey = nextKey + 1
              if perMinute > 0 then
                local wait = isFresh and draw(KEYS[nextKey], 1, perMinute, perMinute / 60) or 0
                if wait > 0 then reply = \(Code.rateLimited) - wait end
                nextKey = nextKey + 1
              end
              count = count + 1
              replies[count] = reply
              if hasChallenge == 1 then
                count = count + 1
                replies[count] = isUsable and redis.pcall('DEL', KEYS[nextKey]) == 1 and 1 or 0
                nextKey = nextKey + 1
              end
            end
            return replies
            """)

    /// Bit n of the window's 64 says that `highest - 1 - n` is used. Lua's numbers hold 53 bits, so it has two halves,
    /// and multiplying by a power of two, which is exact, does the shifting.
    private static let advance = """
        local KEYS, ARGV, unpack, pack, sub = KEYS, ARGV, struct.unpack, struct.pack, string.sub
        local numbers = ARGV[1]
        local now, nextNumber = unpack('>I4', numbers)
        -- The error of a lone step is the script's. Among others, it sets only that step aside.
        local call = #ARGV == 2 and redis.call or redis.pcall

        local function advance(name, subject, counter, window)
          local record = call('GET', name)
          if not record then return \(Code.keyGone) end
          if #record < 89 then return \(Code.notDone) end
          local format, flags, highest, high, low = unpack('>BBI4I4I4', record)
          if format ~= 1 then return \(Code.notDone) end
          if flags % 2 == 1 then return \(Code.keyRevoked) end
          local hasRisk = flags % 4 > 1
          if sub(record, 89, hasRisk and -11 or -1) ~= subject then return \(Code.keyGone) end
          if flags % 8 > 3 then return \(Code.subjectBlocked) end

          local ahead = counter - highest
          if ahead > 64 then
            highest, high, low = counter, 0, 0
          elseif ahead > 0 then
            local factor = 2 ^ (ahead - 1)
            local shifted = (low * 2 + 1) * factor
            highest, low = counter, shifted % 2 ^ 32
            high = (high * 2 * factor) % 2 ^ 32 + ((shifted - low) / 2 ^ 32) % 2 ^ 32
          else
            if ahead == 0 or -ahead > window then return highest, true end
            local n = -ahead - 1
            local mask = 2 ^ (n % 32)
            if math.floor((n < 32 and low or high) / mask) % 2 == 1 then return highest, true end
            if n < 32 then low = low + mask else high = high + mask end
          end
          if call('SETRANGE', name, '2', pack('>I4I4I4I4', highest, high, low, now)) ~= #record then
            return \(Code.notDone)
          end
          return hasRisk and {sub(record, -10)} or \(Code.accepted), true, true
        end

        """
}
