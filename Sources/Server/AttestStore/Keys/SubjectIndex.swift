import AttestModel
import AttestRedis
import AttestVerifier

/// For each subject, the identifiers of its keys, oldest first. It may name spare ones, and never lacks one.
struct SubjectIndex {
    /// KEYS: index. ARGV: key identifiers.
    private static let add = RedisScript(
        read + """
            local added, seen = {}, {}
            for _, id in ipairs(ARGV) do
              local at = index:find(id, FIRST_ID, true)
              -- A match counts only if it starts where an identifier does.
              while at and (at - FIRST_ID) % ID_SIZE ~= 0 do at = index:find(id, at + 1, true) end
              if not at and not seen[id] then added[#added + 1] = id end
              seen[id] = true
            end
            if #added == 0 then return 0 end
            -- APPEND leaves a string with twice the memory that it needs, so the usual short index is written whole.
            -- Writing a long one whole would send all of it to the disk and the replicas for each new key.
            if #index > 256 then return redis.call('APPEND', KEYS[1], table.concat(added)) end
            return redis.call('SET', KEYS[1], index .. table.concat(added))
            """)

    /// KEYS: index. ARGV: key identifiers.
    private static let remove = RedisScript(
        read + """
            local unwanted, kept = {}, {}
            for _, id in ipairs(ARGV) do unwanted[id] = true end
            for at = FIRST_ID, #index, ID_SIZE do
              local id = index:sub(at, at + ID_SIZE - 1)
              if not unwanted[id] then kept[#kept + 1] = id end
            end
            if #kept == 0 then return redis.call('DEL', KEYS[1]) end
            return redis.call('SET', KEYS[1], '\\1' .. table.concat(kept))
            """)

    private static let read = """
        local FIRST_ID, ID_SIZE = 2, 32
        local index = redis.call('GET', KEYS[1]) or '\\1'
        if index:byte(1) ~= 1 then return redis.error_reply('ERR a subject index has an unknown format') end

        """

    let redis: RedisClient
    let keyspace: Keyspace

    func ids(of subject: SubjectTag) -> StoreOperation<[KeyID]> {
        StoreOperation(redis.send(RedisCommand("GET").adding(keyspace.index(of: subject)))) {
            (reply) throws(StoreUnavailable) in
            guard let index = try reply.string() else { return [] }
            guard index.first == 1, index.count % 32 == 1 else {
                throw StoreUnavailable(unreadable: "subject index", format: index.first)
            }
            return stride(from: 1, to: index.count, by: 32).map { KeyID(digest: Array(index[$0..<$0 + 32])) }
        }
    }

    func add(_ ids: [KeyID], to subject: Subject) -> StoreOperation<Void> {
        let command = RedisCommand(Self.add, keyCount: 1).adding(keyspace.index(of: subject.tag))
        return redis.perform(command.adding(each: ids.map(\.bytes)).durable())
    }

    func remove(_ ids: [KeyID], from subject: Subject) -> StoreOperation<Void> {
        let command = RedisCommand(Self.remove, keyCount: 1).adding(keyspace.index(of: subject.tag))
        return redis.perform(command.adding(each: ids.map(\.bytes)))
    }
}
