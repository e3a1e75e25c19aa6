import AttestModel
import AttestRedis

extension RedisScript {
    /// Charges one action's quotas for many requests, each to all of them or to none.
    ///
    /// KEYS: the secret; the count of each of the app's quotas; then, for each request with a subject, its tier if
    /// the quotas have any, and the count of each of the subject's quotas.
    /// ARGV: the quotas as JSON; the time in milliseconds; a secret in case there is none; then, for each request,
    /// its cost (8 bytes) and any subject's tag.
    ///
    /// It replies with the secret and one string. For each request, that has 1 if it was charged, and for each quota
    /// that applies, the limit (8) and what had been used before (8).
    static let spend = RedisScript(
        storeCount + """
            local KEYS, ARGV, pack, unpack = KEYS, ARGV, struct.pack, struct.unpack
            local WHOLE_APP = string.rep('\\0', \(SubjectTag.size))
            local plan, now = cjson.decode(ARGV[1]), tonumber(ARGV[2])
            local quotas, keysTaken = plan.quotas, 1

            local function takeKey()
              keysTaken = keysTaken + 1
              return KEYS[keysTaken]
            end

            local function load(quota, tag)
              quota.key = takeKey()
              quota.stored = tonumber(call('HGET', quota.key, tag))
              quota.used = quota.stored or 0
            end

            local function save(quota, tag)
              local isFirst = not quota.stored
              storeCount(quota.key, tag, quota.used, isFirst and quota.expiry and quota.expiry - now)
            end

            local function tierOf(tag)
              local key = takeKey()
              local record = call('HGET', key, tag)
              if not record then return false end
              local ending, nameStart = unpack('>I6', record)
              if ending == 0 or now < ending then return string.sub(record, nameStart) end
              call('HDEL', key, tag)
              return false
            end

            local secret = call('GET', KEYS[1])
            if not secret then
              secret = ARGV[3]
              call('SET', KEYS[1], secret)
            end

            -- The app's counts are read and written once for all the requests.
            for _, quota in ipairs(quotas) do
              if quota.perApp then load(quota, WHOLE_APP) end
            end

            local replies = {}
            for request = 4, #ARGV do
              local cost, tag = unpack('>I8', ARGV[request]), string.sub(ARGV[request], 9)
              local hasSubject = tag ~= ''
              local tier = hasSubject and plan.hasTiers and tierOf(tag)
              local fits, standings = true, ''
              for index = 1, #quotas do
                local quota = quotas[index]
                if quota.perApp or hasSubject then
                  if not quota.perApp then load(quota, tag) end
                  local limit = quota.tiers[tier] or quota.limit
                  if quota.refuses and quota.used + cost > limit then fits = false end
                  standings = standings .. pack('>I8I8', limit, quota.used)
                end
              end
              for index = 1, fits and #quotas or 0 do
                local quota = quotas[index]
                quota.used = (quota.used or 0) + cost
                if hasSubject and not quota.perApp then save(quota, tag) end
              end
              replies[#replies + 1] = (fits and '\\1' or '\\0') .. standings
            end

            for _, quota in ipairs(quotas) do
              if quota.perApp and quota.used ~= (quota.stored or 0) then save(quota, WHOLE_APP) end
            end
            return {secret, table.concat(replies)}
            """)

    /// KEYS: the charge's mark, and then its counts. ARGV: the mark's lifetime in seconds, the change in cost, and then
    /// each count's tag. A count that has expired stays away.
    static let settle = RedisScript(
        storeCount + """
            if not call('SET', KEYS[1], '1', 'NX', 'EX', ARGV[1]) then return 0 end
            for index = 2, #KEYS do
              local tag = ARGV[index + 1]
              local used = tonumber(call('HGET', KEYS[index], tag))
              if used then storeCount(KEYS[index], tag, math.max(0, used + tonumber(ARGV[2]))) end
            end
            return 1
            """)

    /// KEYS: a count. ARGV: its tag, the least that it shall be, and its lifetime in milliseconds unless it has no end.
    static let raiseCount = RedisScript(
        storeCount + """
            local used = tonumber(call('HGET', KEYS[1], ARGV[1])) or 0
            if used < tonumber(ARGV[2]) then storeCount(KEYS[1], ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])) end
            return 1
            """)

    /// KEYS: a token's payer. ARGV: a tag, and a lifetime in milliseconds. It replies with the first tag that was given.
    static let firstPayer = RedisScript(
        """
        redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
        return redis.call('GET', KEYS[1])
        """)

    /// Numbers are formatted here, since some versions of Redis would give a large one an exponent.
    private static let storeCount = """
        local call, format = redis.call, string.format

        local function storeCount(key, tag, used, lifetime)
          call('HSET', key, tag, format('%d', math.min(used, \(QuotaSettings.maxUsed))))
          if lifetime then call('PEXPIRE', key, format('%d', lifetime)) end
        end

        """
}
