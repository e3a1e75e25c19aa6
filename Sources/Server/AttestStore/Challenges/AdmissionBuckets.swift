package import AttestModel
package import AttestRedis

/// A token bucket on Redis's clock, so it is exact over any number of servers. A full one takes no memory.
enum TokenBucket {
    /// `draw` takes `amount` tokens and returns 0, or takes none and returns the milliseconds until there are enough.
    static let lua = """
        local function draw(name, amount, size, perSecond)
          local time, state, tokens = redis.call('TIME'), redis.call('GET', name), size
          local now = time[1] + time[2] / 1e6
          local clockWentBack = false
          if state then
            local format, left, at = struct.unpack('>Bdd', state)
            if format ~= 1 then error('a token bucket has an unknown format') end
            clockWentBack = now < at
            tokens = math.min(size, left + math.max(0, now - at) * perSecond)
          end
          local wait = 0
          if tokens < amount then
            wait = math.ceil((amount - tokens) / perSecond * 1000)
            -- A bucket that stayed dated in the future would not refill until the clock had caught up.
            if not clockWentBack then return wait end
          else
            tokens = math.min(size, tokens - amount)
          end
          local untilFull = math.floor((size - tokens) / perSecond * 1000) + 1
          redis.call('SET', name, struct.pack('>Bdd', 1, tokens, now), 'PX', string.format('%d', untilFull))
          return wait
        end

        """
}

/// The two limits on one app's enrolments.
package struct AdmissionBuckets {
    /// The challenges to enrol that were issued, the requests that the budget refused, and the genuine attestations.
    package struct Counts: Equatable, Sendable {
        package var issued: Int
        package var refused: Int
        package var attested: Int

        package init(issued: Int = 0, refused: Int = 0, attested: Int = 0) {
            self.issued = issued
            self.refused = refused
            self.attested = attested
        }

        /// Nil if any count has fallen.
        package func increase(since earlier: Counts) -> Counts? {
            let increase = Counts(
                issued: issued - earlier.issued, refused: refused - earlier.refused,
                attested: attested - earlier.attested)
            return min(increase.issued, increase.refused, increase.attested) < 0 ? nil : increase
        }
    }

    package enum Refusal: Equatable, Sendable {
        case subjectLimited(wait: Duration)
        case budgetExhausted(wait: Duration)
    }

    private static let draw = RedisScript(
        TokenBucket.lua + "return draw(KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]))")

    /// KEYS: queue. ARGV: admissions a second, the longest wait in seconds. Returns the wait in milliseconds.
    ///
    /// The record is the time by which all who were refused could have been admitted.
    private static let joinQueue = RedisScript(
        """
        local time, record = redis.call('TIME'), redis.call('GET', KEYS[1])
        local now = time[1] + time[2] / 1e6
        local endsAt = record and struct.unpack('>d', record, 2) or now
        local wait = math.min(ARGV[2], math.max(0, endsAt - now) + 1 / ARGV[1])
        local milliseconds = math.ceil(1000 * wait)
        redis.call('SET', KEYS[1], struct.pack('>Bd', 1, now + wait), 'PX', milliseconds)
        return milliseconds
        """)

    /// Junk never waits for its turn, so it must not be able to send honest devices away for long.
    private static let longestQueueSeconds = 10

    /// KEYS: counts. ARGV: challenges, refusals, attestations. Each field's name starts with the format's version.
    private static let addCounts = RedisScript(
        """
        local issued = redis.call('HINCRBY', KEYS[1], '1:issued', ARGV[1])
        local refused = redis.call('HINCRBY', KEYS[1], '1:refused', ARGV[2])
        local attested = redis.call('HINCRBY', KEYS[1], '1:attested', ARGV[3])
        redis.call('EXPIRE', KEYS[1], 3600)
        return {issued, refused, attested}
        """)

    private let redis: RedisClient
    private let keyspace: Keyspace

    package init(redis: RedisClient, keyspace: Keyspace) {
        self.redis = redis
        self.keyspace = keyspace
    }

    /// Adds to the counts that all servers share, and returns the new totals.
    package func add(_ counts: Counts) async throws(StoreUnavailable) -> Counts {
        let command = RedisCommand(Self.addCounts, keyCount: 1).adding(keyspace.admissionCounts)
            .adding(counts.issued).adding(counts.refused).adding(counts.attested)
        let reply = try await StoreOperation(redis.send(command)) { $0 }.value
        let totals = try reply.items().map { (item) throws(StoreUnavailable) in Int(try item.number()) }
        guard totals.count == 3 else { throw StoreUnavailable(unexpected: reply) }
        return Counts(issued: totals[0], refused: totals[1], attested: totals[2])
    }

    /// `perSecond` must be above 0. The two buckets are in different slots, so they are drawn from in turn.
    package func admit(_ subject: Subject, perSecond rate: Double, perSubjectPerHour: UInt32)
        async throws(StoreUnavailable)
        -> Refusal?
    {
        func drawOwn(_ amount: Int) -> StoreOperation<Duration?>? {
            let size = Double(perSubjectPerHour)
            return size == 0
                ? nil : draw(amount, from: keyspace.admissions(of: subject), size: size, perSecond: size / 3600)
        }
        // The subject's own bucket goes first, so that a subject who is refused draws nothing from the shared one.
        if let wait = try await drawOwn(1)?.value { return .subjectLimited(wait: wait) }
        guard try await draw(1, from: keyspace.admissions, size: max(1, rate / 10), perSecond: rate).value != nil
        else { return nil }
        let joining = RedisCommand(Self.joinQueue, keyCount: 1).adding(keyspace.admissionQueue).adding("\(rate)")
        let wait = StoreOperation(redis.send(joining.adding(Self.longestQueueSeconds))) {
            (reply) throws(StoreUnavailable) in try reply.number()
        }
        // The subject gets its token back. Otherwise a device that retries through a busy hour would lock itself out.
        _ = try await drawOwn(-1)?.value
        return .budgetExhausted(wait: .milliseconds(try await wait.value))
    }

    /// The wait, if the bucket refuses.
    private func draw(_ amount: Int, from name: [UInt8], size: Double, perSecond: Double) -> StoreOperation<Duration?> {
        let command = RedisCommand(Self.draw, keyCount: 1).adding(name).adding(amount).adding("\(size)").adding(
            "\(perSecond)")
        return StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in
            let wait = try reply.number()
            return wait == 0 ? nil : .milliseconds(wait)
        }
    }
}
