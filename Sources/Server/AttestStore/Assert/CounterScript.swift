import AttestRedis

/// The one script of an assertion. It judges the keys of many calls at once, since starting a script costs Redis
/// about a third of what the script then does for a key.
enum CounterScript {
    /// What a step replies, besides the highest counter for a replay, and a list with the key's risk if it is
    /// accepted and has one.
    enum Code {
        static let accepted: Int64 = -1
        static let keyGone: Int64 = -2
        static let keyRevoked: Int64 = -3
        static let subjectBlocked: Int64 = -4
        /// The record could not be read, or the write was refused. Nothing has changed.
        static let notDone: Int64 = -5
        /// The counter is used, and it is not known whether the key is within its rate.
        static let bucketUnreadable: Int64 = -6
        /// The milliseconds to wait are taken from this.
        static let rateLimited: Int64 = -10
    }

    /// KEYS: for each step its key, its bucket if it has a rate, and its challenge if it has one; then the count of runs.
    /// ARGV: the numbers, and then each step's subject. The numbers are the time (4 bytes), the highest count of runs
    /// that the server has seen (8), and for each step its counter (4), window (1), assertions a minute (4) and whether
    /// it has a challenge (1).
    ///
    /// It replies with the count of runs, and then for each step its reply and, if it has a challenge, 1 if it has spent that.
    ///
    /// Only a run that has used a counter is counted, and any other gives 0. A count that has fallen is not raised, so
    /// that every server that knew it to be higher finds out.
    ///
    /// A key that may not be used spends nothing, and a replay draws nothing from the bucket.
    static let script = RedisScript(
        TokenBucket.lua + KeyLayout.lua + useCounter + advance + """
            local replies, keysTaken = {0}, 0

            local function takeKey()
              keysTaken = keysTaken + 1
              return KEYS[keysTaken]
            end

            local counter, window, perMinute, hasChallenge
            for step = 2, #ARGV do
              counter, window, perMinute, hasChallenge, nextNumber = unpack('>I4BI4B', numbers, nextNumber)
              local reply, isUsable, isFresh = advance(takeKey(), ARGV[step], counter, window)

              local bucket = perMinute > 0 and takeKey()
              if bucket and isFresh then
                -- An error would end the script, after earlier steps have spent their counters.
                local isDrawn, wait = pcall(draw, bucket, 1, perMinute, perMinute / 60)
                if not isDrawn then
                  reply = \(Code.bucketUnreadable)
                elseif wait > 0 then
                  reply = \(Code.rateLimited) - wait
                end
              end
              replies[#replies + 1] = reply

              if hasChallenge == 1 then
                local challenge = takeKey()
                local wasSpent = isUsable and redis.pcall('DEL', challenge) == 1
                replies[#replies + 1] = wasSpent and 1 or 0
              end
            end

            if hasUsedCounter then
              local runs = takeKey()
              replies[1] = redis.call('INCR', runs)
              if replies[1] <= runsSeen then redis.call('DECR', runs) end
            end
            return replies
            """)

    /// `useCounter` returns the highest counter and the window once `counter` is used, or nothing if it is a replay.
    ///
    /// Bit n of the window's 64 says that `highest - 1 - n` is used. Lua's numbers hold 53 bits, so the window has a
    /// high and a low half, and multiplying by a power of two, which is exact, does the shifting.
    private static let useCounter = """
        local HALF = 2 ^ 32

        local function useCounter(counter, window, highest, high, low)
          local ahead = counter - highest
          if ahead > 64 then return counter, 0, 0 end
          if ahead > 0 then
            -- The first shift by one takes in a set bit for the counter that was the highest.
            local furtherShift = 2 ^ (ahead - 1)
            local shiftedLow = (low * 2 + 1) * furtherShift
            local newLow = shiftedLow % HALF
            local carried = ((shiftedLow - newLow) / HALF) % HALF
            return counter, (high * 2 * furtherShift) % HALF + carried, newLow
          end

          local behind = -ahead
          if behind == 0 or behind > window then return end
          local isInLowHalf = behind <= 32
          local mask = 2 ^ ((behind - 1) % 32)
          if hasFlag(isInLowHalf and low or high, mask) then return end
          if isInLowHalf then return highest, high, low + mask end
          return highest, high + mask, low
        end

        """

    /// `advance` returns a step's reply, whether the key may be used, and whether the counter was fresh.
    private static let advance = """
        local KEYS, ARGV, unpack, pack = KEYS, ARGV, struct.unpack, struct.pack
        local FLAGS_OFFSET = '\(KeyLayout.flags)'
        local numbers = ARGV[1]
        local now, runsSeen, nextNumber = unpack('>I4I8', numbers)
        local hasUsedCounter = false
        -- The error of a lone step is the script's. Among others, it sets only that step aside.
        local call = #ARGV == 2 and redis.call or redis.pcall

        local function advance(name, subject, counter, window)
          local record = call('GET', name)
          if not record then return \(Code.keyGone) end
          if #record < SUBJECT_FIRST then return \(Code.notDone) end
          local format, flags, highest, high, low = unpack('>BBI4I4I4', record)
          if format ~= FORMAT then return \(Code.notDone) end
          if hasFlag(flags, REVOKED) then return \(Code.keyRevoked) end
          local hasRisk = hasFlag(flags, HAS_RISK)
          if subjectOf(record, hasRisk) ~= subject then return \(Code.keyGone) end
          if hasFlag(flags, BLOCKED) then return \(Code.subjectBlocked) end

          local newHighest, newHigh, newLow = useCounter(counter, window, highest, high, low)
          if not newHighest then return highest, true, false end
          if hasFlag(flags, USE_UNKNOWN) then flags = flags - USE_UNKNOWN end
          local newFields = pack('>BI4I4I4I4', flags, newHighest, newHigh, newLow, now)
          local newLength = call('SETRANGE', name, FLAGS_OFFSET, newFields)
          if newLength ~= #record then return \(Code.notDone) end
          hasUsedCounter = true
          if hasRisk then return {string.sub(record, -RISK_SIZE)}, true, true end
          return \(Code.accepted), true, true
        end

        """
}
