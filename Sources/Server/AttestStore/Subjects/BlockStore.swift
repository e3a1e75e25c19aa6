package import AttestModel
package import AttestRedis
import AttestSupport
import FoundationEssentials

/// One app's blocks: a record for each subject, a list of them by time, and what each account's block has reached.
///
/// The list and the reach are written before a record and trimmed after it. So a failure can leave a spare entry, and
/// never a block that they lack.
package struct BlockStore {
    /// A place in the list.
    package struct Position {
        fileprivate let entry: [UInt8]

        package var token: String {
            hex(entry, limit: entry.count)
        }
    }

    private static let format: UInt8 = 1
    private static let timeSize = 6
    private static let entrySize = 1 + timeSize + SubjectTag.size
    private static let pageSize = 200
    /// An attempt fails only when another change has just succeeded.
    private static let maxAttempts = 100

    private let redis: RedisClient
    private let keyspace: Keyspace

    package init(redis: RedisClient, keyspace: Keyspace) {
        self.redis = redis
        self.keyspace = keyspace
    }

    /// The causes, oldest first. There are none if the subject is not blocked.
    package func blocks(of subject: SubjectTag) -> StoreOperation<[Block]> {
        redis.read(keyspace.block(of: subject)).map(BlockRecord.blocks)
    }

    /// Changes the causes atomically. `change` may run more than once, and may add causes only through `accounts`.
    package func update(_ subject: SubjectTag, through accounts: [SubjectTag] = [], _ change: (inout [Block]) -> Void)
        async throws(StoreUnavailable)
    {
        let name = keyspace.block(of: subject)
        for _ in 0..<Self.maxAttempts {
            let stored = try await redis.read(name).value
            let old = try BlockRecord.blocks(in: stored)
            var new = old
            change(&new)
            try await values(of: addToIndexes(new, of: subject, through: accounts))
            guard try await redis.replace(stored ?? [], with: BlockRecord.bytes(of: new), under: name).value else {
                continue
            }
            if let outdated = Self.entry(for: old, of: subject), outdated != Self.entry(for: new, of: subject) {
                try await redis.perform(RedisCommand("ZREM").adding(keyspace.blockList).adding(outdated)).value
            }
            return
        }
        throw StoreUnavailable("too many calls are changing this block at once")
    }

    /// The main cause of each block, newest first.
    package func page(after position: Position?) async throws(StoreUnavailable) -> (blocks: [Block], next: Position?) {
        let start = position.map { [UInt8(ascii: "(")] + $0.entry } ?? [UInt8(ascii: "+")]
        let command = RedisCommand("ZREVRANGEBYLEX").adding(keyspace.blockList).adding(start).adding("-")
        let entries = try await strings(command.adding("LIMIT").adding(0).adding(Self.pageSize))
        let subjects = entries.compactMap { SubjectTag(bytes: $0.suffix(SubjectTag.size)) }
        let records = try await values(of: subjects.map(blocks))
        var page: [Block] = []
        for (subject, causes) in zip(subjects, records) {
            guard let main = causes.main, let entry = Self.entry(for: causes, of: subject) else { continue }
            if entries.contains(entry) { page.append(main) }
        }
        return (page, entries.count < Self.pageSize ? nil : entries.last.map(Position.init))
    }

    /// The installations that may be blocked through the account, including those that are no longer linked to it.
    package func reach(of account: SubjectTag) async throws(StoreUnavailable) -> [SubjectTag] {
        let members = try await strings(RedisCommand("SMEMBERS").adding(keyspace.reach(ofBlock: account)))
        return members.compactMap { SubjectTag(bytes: $0.dropFirst()) }
    }

    package func remove(_ installation: SubjectTag, fromReachOf account: SubjectTag) async throws(StoreUnavailable) {
        let command = RedisCommand("SREM").adding(keyspace.reach(ofBlock: account))
        try await redis.perform(command.adding([Self.format] + installation.bytes)).value
    }

    private func addToIndexes(_ blocks: [Block], of subject: SubjectTag, through accounts: [SubjectTag])
        -> [StoreOperation<Void>]
    {
        var commands = accounts.map { account in
            RedisCommand("SADD").adding(keyspace.reach(ofBlock: account)).adding([Self.format] + subject.bytes)
        }
        if let entry = Self.entry(for: blocks, of: subject) {
            commands.append(RedisCommand("ZADD").adding(keyspace.blockList).adding(0).adding(entry))
        }
        return commands.map { redis.perform($0.durable()) }
    }

    private func strings(_ command: RedisCommand) async throws(StoreUnavailable) -> [[UInt8]] {
        try await StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in try reply.strings() }.value
    }

    /// Entries sort by their time. A block without a cause has no time, and so no entry.
    private static func entry(for blocks: [Block], of subject: SubjectTag) -> [UInt8]? {
        guard let at = blocks.main?.at else { return nil }
        var entry = [format]
        entry.append(bigEndian: UInt64(clamping: at.unixMilliseconds), width: timeSize)
        return entry + subject.bytes
    }
}

extension BlockStore.Position {
    package init?(token: String) {
        guard let entry = bytes(fromHex: Array(token.utf8)[...]), entry.count == BlockStore.entrySize else {
            return nil
        }
        self.init(entry: entry)
    }
}
