import AttestModel
import AttestRedis

extension RedisScript {
    /// Charges one action's quotas for many requests, each to all of them or to none.
    ///
    /// KEYS: the secret; the count of each of the app's quotas; then, for each request with a subject, its tier if
    /// the quotas have any, and the count of each of the subject's quotas.
    /// ARGV: the quotas as JSON; the time in milliseconds; a secret in case there is none; then, for each request,
    /// its cost and its subject's tag, which may be empty.
    ///
    /// It replies with the secret and a string of 8-byte numbers. For each request, that has 1 if it was charged, and for
    /// each quota that applies, the limit and what had been used before.
    ///
    /// Each command costs Redis more than all the rest. So the app's counts are read and written once for all
    /// requests, and a subject's count is raised at once, and lowered again in the rare case of a refusal.
    static let spend = RedisScript(
        storeCount + """
            local KEYS, ARGV = KEYS, ARGV
            local WHOLE_APP = string.rep('\\0', \(SubjectTag.size))
            local plan, now = cjson.decode(ARGV[1]), tonumber(ARGV[2])
            local quotas, keysTaken = plan.quotas, 1

            local function takeKey()
              keysTaken = keysTaken + 1
              return KEYS[keysTaken]
            end

            local function tierOf(tag)
              local key = takeKey()
              local record = call('HGET', key, tag)
              if not record then return false end
              local ending, nameStart = struct.unpack('>I6', record)
              if ending == 0 or now < ending then return string.sub(record, nameStart) end
              call('HDEL', key, tag)
              return false
            end

            local function lifetimeOf(quota)
              return quota.expiry and quota.expiry - now
            end

            local function keep(quota, tag, cost)
              if quota.perApp then
                quota.used = quota.used + cost
              elseif quota.used == 0 or quota.used > MAX_USED then
                -- A new hash needs its lifetime.
                storeCount(quota.key, tag, quota.used + cost, lifetimeOf(quota))
              end
            end

            local function undo(quota, tag)
              if quota.perApp then return end
              if quota.used == 0 then return call('HDEL', quota.key, tag) end
              storeCount(quota.key, tag, quota.used)
            end

            local secret = call('GET', KEYS[1])
            if not secret then
              secret = ARGV[3]
              call('SET', KEYS[1], secret)
            end

            local ofApp = {}
            for _, quota in ipairs(quotas) do
              if quota.perApp then
                quota.key = takeKey()
                quota.stored = tonumber(call('HGET', quota.key, WHOLE_APP)) or 0
                quota.used = quota.stored
                ofApp[#ofApp + 1] = quota
              end
            end

            local replies, count = {}, 0
            for request = 4, #ARGV, 2 do
              local cost, tag = tonumber(ARGV[request]), ARGV[request + 1]
              local applying = tag == '' and ofApp or quotas
              local tier = tag ~= '' and plan.hasTiers and tierOf(tag)
              local fits, first = true, count + 1
              count = first
              for index = 1, #applying do
                local quota = applying[index]
                if not quota.perApp then
                  quota.key = takeKey()
                  quota.used = call('HINCRBY', quota.key, tag, ARGV[request]) - cost
                end
                local limit = quota.tiers[tier] or quota.limit
                if quota.refuses and quota.used + cost > limit then fits = false end
                replies[count + 1], replies[count + 2], count = limit, quota.used, count + 2
              end
              replies[first] = fits and 1 or 0
              local finish = fits and keep or undo
              for index = 1, #applying do finish(applying[index], tag, cost) end
            end

            for _, quota in ipairs(ofApp) do
              if quota.used > quota.stored then storeCount(quota.key, WHOLE_APP, quota.used, lifetimeOf(quota)) end
            end

            return {secret, struct.pack('>' .. string.rep('I8', count), unpack(replies))}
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
        local MAX_USED = \(QuotaSettings.maxUsed)

        local function storeCount(key, tag, used, lifetime)
          call('HSET', key, tag, format('%d', math.min(used, MAX_USED)))
          if lifetime then call('PEXPIRE', key, format('%d', lifetime)) end
        end

        """
}
