package import AttestModel
package import AttestNetworking
package import AttestRedis
import AttestSupport
import FoundationEssentials

/// One app's recent failures: a short list for each subject, and a bounded number of subjects.
package struct FailureStore {
    /// Each has its own bound, so junk for made-up subjects cannot push out the history of real users.
    package enum Group: CaseIterable, Sendable {
        /// The proof named a key that the subject has.
        case keyHolders
        case strangers

        var maxSubjects: Int {
            self == .keyHolders ? 50_000 : 20_000
        }

        /// Anyone can be a stranger, and can choose much of a record's text. So a stranger keeps only as many of
        /// the latest failures as fit in this, which is about five.
        fileprivate var maxBytesOfASubject: Int {
            self == .keyHolders ? Int(Int32.max) : 900
        }
    }

    package static let keptForEachSubject = 20
    private static let keptSeconds = 7 * 86400

    /// KEYS: subjects. ARGV: the bound, the time, seconds to keep, then members. Returns those that must make room.
    private static let admit = RedisScript(
        """
        for at = 4, #ARGV do redis.call('ZADD', KEYS[1], ARGV[2], ARGV[at]) end
        redis.call('EXPIRE', KEYS[1], ARGV[3])
        redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[2] - ARGV[3] * 1000)
        local excess = redis.call('ZCARD', KEYS[1]) - ARGV[1]
        if excess <= 0 then return {} end
        local oldest = redis.call('ZRANGE', KEYS[1], 0, excess - 1)
        redis.call('ZREMRANGEBYRANK', KEYS[1], 0, excess - 1)
        return oldest
        """)

    /// KEYS: list, and the subject's list among the key holders.
    /// ARGV: the most records, the most bytes, seconds to keep them, then records, oldest first.
    private static let append = RedisScript(
        StoredFailure.lua + """
            local maxRecords, roomLeft = tonumber(ARGV[1]), tonumber(ARGV[2])
            local stored = redis.call('LRANGE', KEYS[1], 0, maxRecords - 1)
            local folded = stored[1] and fold(stored[1], ARGV[4])
            local lastWithKey = folded and redis.call('LINDEX', KEYS[2], 0)
            if folded and not (lastWithKey and timeOf(lastWithKey) > timeOf(stored[1])) then
              ARGV[4] = folded
              table.remove(stored, 1)
            end

            local kept = {}
            local function keep(record)
              roomLeft = roomLeft - #record
              if roomLeft >= 0 and #kept < maxRecords then kept[#kept + 1] = record end
            end
            for at = #ARGV, 4, -1 do keep(ARGV[at]) end
            for _, record in ipairs(stored) do keep(record) end

            -- The write comes first, so that a full Redis refuses the script before anything is removed.
            redis.call('RPUSH', KEYS[1], unpack(kept))
            redis.call('LTRIM', KEYS[1], -#kept, -1)
            return redis.call('EXPIRE', KEYS[1], ARGV[3])
            """)

    private let redis: RedisClient
    private let keyspace: Keyspace
    private let clock: WallClock
    private let maxSubjects: Int?

    /// `maxSubjectsInGroup` replaces the groups' own bounds.
    package init(redis: RedisClient, keyspace: Keyspace, clock: WallClock, maxSubjectsInGroup: Int? = nil) {
        self.redis = redis
        self.keyspace = keyspace
        self.clock = clock
        maxSubjects = maxSubjectsInGroup
    }

    /// Each subject's failures come oldest first. The subjects that failed longest ago make room.
    package func add(_ failures: [Subject: [StoredFailure]], among group: Group) async throws(StoreUnavailable) {
        let admission = RedisCommand(Self.admit, keyCount: 1).adding(keyspace.failingSubjects(among: group))
            .adding(maxSubjects ?? group.maxSubjects).adding(Int(clock.now.unixMilliseconds)).adding(Self.keptSeconds)
            .adding(each: failures.keys.map(Self.member))
        // The subjects are registered before their lists are written, so that no list escapes the bound.
        let evicted = try await StoreOperation(redis.send(admission)) { (reply) throws(StoreUnavailable) in
            try reply.strings()
        }.value
        let writes = failures.map { subject, failures in
            let command = RedisCommand(Self.append, keyCount: 2).adding(keyspace.failures(of: subject, among: group))
                .adding(keyspace.failures(of: subject, among: .keyHolders))
                .adding(Self.keptForEachSubject).adding(group.maxBytesOfASubject).adding(Self.keptSeconds)
                .adding(each: failures.map(\.record))
            return redis.perform(command)
        }
        try await values(
            of: writes + evicted.map { delete(keyspace.failures(tag: Array($0.dropFirst()), among: group)) })
    }

    /// The latest failures of all these subjects in the past week, newest first.
    package func recent(of subjects: [Subject]) async throws(StoreUnavailable) -> [(
        subject: Subject, failure: StoredFailure
    )] {
        let reads = subjects.flatMap { subject in
            Group.allCases.map { group in
                list(of: subject, among: group).map { $0.map { (subject: subject, failure: $0) } }
            }
        }
        let oldest = clock.now - Double(Self.keptSeconds)
        let recent = try await values(of: reads).joined().filter { $0.failure.at >= oldest }
        return Array(recent.sorted { $0.failure.at > $1.failure.at }.prefix(Self.keptForEachSubject))
    }

    package func erase(of subject: Subject) async throws(StoreUnavailable) {
        let erasures = Group.allCases.flatMap { group in
            let removal = RedisCommand("ZREM").adding(keyspace.failingSubjects(among: group))
            return [
                delete(keyspace.failures(of: subject, among: group)),
                redis.perform(removal.adding(Self.member(subject))),
            ]
        }
        try await values(of: erasures)
    }

    /// The format's version, and the subject's tag.
    private static func member(_ subject: Subject) -> [UInt8] {
        [1] + subject.tag.bytes
    }

    private func list(of subject: Subject, among group: Group) -> StoreOperation<[StoredFailure]> {
        let command = RedisCommand("LRANGE").adding(keyspace.failures(of: subject, among: group)).adding(0).adding(-1)
        return StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in
            try reply.strings().compactMap(StoredFailure.init)
        }
    }

    private func delete(_ name: [UInt8]) -> StoreOperation<Void> {
        redis.perform(RedisCommand("DEL").adding(name))
    }
}
