import AttestCrypto
import AttestModel
import AttestRedis
import AttestVerifier

/// For each subject, the identifiers of its keys, oldest first. It may name spare ones or one twice, and never lacks one.
///
/// A subject usually has a few keys, and can have a hundred thousand. So only `remove` touches a whole index.
struct SubjectIndex {
    /// Reads one index from its end. A removal only moves entries towards the start, so none is skipped.
    struct Reader {
        fileprivate let index: SubjectIndex
        fileprivate let subject: SubjectTag
        /// Nil before the first page.
        fileprivate var unreadCount: Int?

        var hasMore: Bool {
            unreadCount != 0
        }

        /// The next older identifiers, oldest first.
        mutating func nextPage(ofSize size: Int = pageSize) async throws(StoreUnavailable) -> [KeyID] {
            let command = RedisCommand(readPage, keyCount: 1).adding(index.keyspace.index(of: subject))
                .adding(size).adding(unreadCount ?? -1)
            let parts = try await StoreOperation(index.redis.send(command)) { (reply) throws(StoreUnavailable) in
                try reply.items()
            }.value
            guard parts.count == 2 else { throw StoreUnavailable(unexpected: .array(parts)) }
            unreadCount = Int(try parts[0].number())
            return try ids(in: parts[1].string() ?? [])
        }
    }

    /// So many keys are read or changed in one round trip, which leaves Redis to the assertions in between.
    static let pageSize = 256

    private static let format: UInt8 = 1
    private static let idSize = 32
    /// An index with more entries is long.
    private static let mostInAShortIndex = 1024
    /// An attempt fails only when the subject has just got another key.
    private static let maxAttemptsToRemove = 8

    /// KEYS: index. ARGV: the page's size, and how many entries are unread or -1 for all.
    /// Returns how many entries come before the page, and the page in the form of an index.
    private static let readPage = RedisScript(
        layout + """
            local last = math.max(0, size - 1) / ID_SIZE
            if ARGV[2] ~= '-1' then last = math.min(last, tonumber(ARGV[2])) end
            local first = math.max(0, math.floor(last) - ARGV[1])
            return {first, redis.call('GETRANGE', KEYS[1], 0, 0) .. entries(first, last)}
            """)

    /// KEYS: index. ARGV: how many of the keys are new, and then the identifiers with the new ones first.
    ///
    /// Searching a long index would make an import quadratic. So only its end is searched, and only for new keys.
    private static let add = RedisScript(
        layout + """
            if size > 0 and redis.call('GETRANGE', KEYS[1], 0, 0) ~= FORMAT then
              return redis.error_reply('ERR a subject index has an unknown format')
            end
            local count = math.max(0, size - 1) / ID_SIZE
            local isLong = count > SHORT
            local searched = entries(isLong and count - SHORT or 0, count)
            local added, seen = {}, {}
            for position = 2, isLong and 1 + ARGV[1] or #ARGV do
              local id = ARGV[position]
              local at = searched:find(id, 1, true)
              -- A match counts only if it starts where an identifier does.
              while at and (at - 1) % ID_SIZE ~= 0 do at = searched:find(id, at + 1, true) end
              if not at and not seen[id] then added[#added + 1] = id end
              seen[id] = true
            end
            if #added == 0 then return 0 end
            -- APPEND leaves a string with twice the memory that it needs, so the usual tiny index is written whole.
            if count >= 8 then return redis.call('APPEND', KEYS[1], table.concat(added)) end
            return redis.call('SET', KEYS[1], FORMAT .. searched .. table.concat(added))
            """)

    private static let layout = """
        local FORMAT, ID_SIZE, SHORT = '\\\(format)', \(idSize), \(mostInAShortIndex)
        local size = redis.call('STRLEN', KEYS[1])

        local function entries(first, last)
          if last <= first then return '' end
          return redis.call('GETRANGE', KEYS[1], 1 + first * ID_SIZE, last * ID_SIZE)
        end

        """

    let redis: RedisClient
    let keyspace: Keyspace

    func reader(of subject: SubjectTag) -> Reader {
        Reader(index: self, subject: subject)
    }

    func isLong(_ subject: Subject) -> StoreOperation<Bool> {
        StoreOperation(redis.send(RedisCommand("STRLEN").adding(keyspace.index(of: subject.tag)))) {
            (reply) throws(StoreUnavailable) in try reply.number() > 1 + Self.mostInAShortIndex * Self.idSize
        }
    }

    /// `stored` are keys that the subject already has, and that a long index is trusted to list.
    func add(_ ids: [KeyID], andAgain stored: [KeyID] = [], to subject: Subject) -> StoreOperation<Void> {
        let command = RedisCommand(Self.add, keyCount: 1).adding(keyspace.index(of: subject.tag)).adding(ids.count)
        return redis.perform(command.adding(each: (ids + stored).map(\.bytes)).durable())
    }

    /// Each index is rewritten here and not in a script, which would hold Redis up for every entry. One that keeps
    /// changing meanwhile keeps its spare entries.
    func remove(_ unwanted: [Subject: [KeyID]]) async throws(StoreUnavailable) {
        var subjects = Array(unwanted.keys)
        for _ in 0..<Self.maxAttemptsToRemove where !subjects.isEmpty {
            let names = subjects.map { keyspace.index(of: $0.tag) }
            let indexes = try await values(of: names.map(redis.read))
            var replacements: [StoreOperation<Bool>] = []
            for (position, subject) in subjects.enumerated() {
                let old = indexes[position] ?? []
                let new = try Self.index(old, without: unwanted[subject] ?? [])
                replacements.append(redis.replace(old, with: new, under: names[position]))
            }
            let wereReplaced = try await values(of: replacements)
            subjects = zip(subjects, wereReplaced).filter { !$1 }.map(\.0)
        }
    }

    /// Repeated entries go too. The result is empty if no entry is left.
    private static func index(_ index: [UInt8], without unwanted: [KeyID]) throws(StoreUnavailable) -> [UInt8] {
        try Self.checkFormat(of: index)
        var dropped = Set(unwanted.lazy.map { Digest($0.bytes) })
        var kept = [Self.format]
        for start in stride(from: 1, to: index.count, by: Self.idSize) {
            let id = Array(index[start..<start + Self.idSize])
            if dropped.insert(Digest(id)).inserted { kept += id }
        }
        return kept.count > 1 ? kept : []
    }

    private static func ids(in index: [UInt8]) throws(StoreUnavailable) -> [KeyID] {
        try checkFormat(of: index)
        return stride(from: 1, to: index.count, by: idSize).map { KeyID(digest: Array(index[$0..<$0 + idSize])) }
    }

    private static func checkFormat(of index: [UInt8]) throws(StoreUnavailable) {
        guard index.isEmpty || (index[0] == format && index.count % idSize == 1) else {
            throw StoreUnavailable(unreadable: "subject index", format: index.first)
        }
    }
}
