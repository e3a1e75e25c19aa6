package import AttestModel
package import AttestRedis

/// Which accounts have signed in on which installations. Each link is kept on both sides, so either can be erased.
///
/// The two sides are in different Cluster slots, so a failure can leave a link on one side alone. Erasure could not
/// find it from the other. So a link is listed as unsettled, under both of its subjects, while it is being changed.
package struct LinkStore {
    /// What a list holds.
    enum Side: UInt8, CaseIterable {
        case accounts = 1
        case installations = 2

        var opposite: Side {
            self == .accounts ? .installations : .accounts
        }
    }

    /// One side of a link: `member` in a list of `owner`.
    private struct Entry {
        let owner: Subject
        let side: Side
        let member: Subject

        var bothSides: [Entry] {
            [self, Entry(owner: member, side: side.opposite, member: owner)]
        }

        /// How the list of unsettled links has it. Those of one owner sort together.
        var record: [UInt8] {
            Entry.recordPrefix(of: owner) + [side.rawValue] + member.bytes
        }

        static func recordPrefix(of owner: Subject) -> [UInt8] {
            [LinkStore.format] + owner.tag.bytes
        }
    }

    private static let format: UInt8 = 1
    package static let maxLinks = 100

    /// KEYS: list. ARGV: member, the most members. Returns the oldest that are past that number, and how many there are.
    private static let add = RedisScript(
        """
        local newest = redis.call('ZREVRANGE', KEYS[1], 0, 0)[1]
        redis.call('ZADD', KEYS[1], newest and redis.call('ZSCORE', KEYS[1], newest) + 1 or 1, ARGV[1])
        return {redis.call('ZRANGE', KEYS[1], 0, -1 - ARGV[2]), redis.call('ZCARD', KEYS[1])}
        """)

    private let redis: RedisClient
    private let keyspace: Keyspace

    package init(redis: RedisClient, keyspace: Keyspace) {
        self.redis = redis
        self.keyspace = keyspace
    }

    /// Returns how many accounts the installation then has, and how many installations the account has.
    package func link(_ account: Subject, to installation: Subject) async throws(StoreUnavailable) -> (
        accounts: Int, installations: Int
    ) {
        let sides = Entry(owner: installation, side: .accounts, member: account).bothSides
        let lists = try await whileUnsettled(sides) { () async throws(StoreUnavailable) in
            try await values(of: sides.map(add))
        }
        try await unlink(lists.flatMap(\.surplus))
        return (min(Self.maxLinks, lists[0].count), min(Self.maxLinks, lists[1].count))
    }

    package func links(of subject: Subject) async throws(StoreUnavailable) -> SubjectLinks {
        let lists = try await values(of: Side.allCases.map { list($0, of: subject) })
        let newest = lists.map { $0.prefix(Self.maxLinks).map(\.member) }
        return SubjectLinks(accounts: newest[0], installations: newest[1])
    }

    /// For an export, which knows an account only by its tag. Nil if it has no link that is on both sides.
    package func account(tagged tag: SubjectTag) async throws(StoreUnavailable)
        -> (name: Subject, installations: [Subject])?
    {
        let installations = try await members(.installations, of: tag).value
        for installation in installations {
            let accounts = try await members(.accounts, of: installation.tag).value
            if let name = accounts.first(where: { $0.tag == tag }) { return (name, installations) }
        }
        return nil
    }

    package func erase(of subject: Subject) async throws(StoreUnavailable) {
        let reads = [unsettledLinks(of: subject)] + Side.allCases.map { list($0, of: subject) }
        try await unlink(Array(values(of: reads).joined()))
    }

    private func unlink(_ links: [Entry]) async throws(StoreUnavailable) {
        guard !links.isEmpty else { return }
        let sides = links.flatMap(\.bothSides)
        try await whileUnsettled(sides) { () async throws(StoreUnavailable) in
            _ = try await values(of: sides.map(remove))
        }
    }

    /// If `change` fails, the entries stay listed until their link is made again, or one of its subjects is erased.
    private func whileUnsettled<Value>(_ entries: [Entry], _ change: () async throws(StoreUnavailable) -> Value)
        async throws(StoreUnavailable) -> Value
    {
        let records = entries.map(\.record)
        let sameScore = Array("0".utf8)
        let listing = RedisCommand("ZADD").adding(keyspace.unsettledLinks).adding(
            each: records.flatMap { [sameScore, $0] })
        try await redis.perform(listing.durable()).value
        let result = try await change()
        try await redis.perform(RedisCommand("ZREM").adding(keyspace.unsettledLinks).adding(each: records)).value
        return result
    }

    private func add(_ entry: Entry) -> StoreOperation<(surplus: [Entry], count: Int)> {
        let command = RedisCommand(Self.add, keyCount: 1).adding(keyspace.links(of: entry.owner.tag, to: entry.side))
            .adding([Self.format] + entry.member.bytes).adding(Self.maxLinks)
        return StoreOperation(redis.send(command.durable())) { (reply) throws(StoreUnavailable) in
            let parts = try reply.items()
            guard parts.count == 2 else { throw StoreUnavailable(unexpected: reply) }
            let surplus = try Self.members(in: parts[0]).map { Entry(owner: entry.owner, side: entry.side, member: $0) }
            return (surplus, Int(try parts[1].number()))
        }
    }

    private func remove(_ entry: Entry) -> StoreOperation<Void> {
        let command = RedisCommand("ZREM").adding(keyspace.links(of: entry.owner.tag, to: entry.side))
        return redis.perform(command.adding([Self.format] + entry.member.bytes).durable())
    }

    private func list(_ side: Side, of owner: Subject) -> StoreOperation<[Entry]> {
        members(side, of: owner.tag).map { $0.map { Entry(owner: owner, side: side, member: $0) } }
    }

    /// The newest comes first.
    private func members(_ side: Side, of owner: SubjectTag) -> StoreOperation<[Subject]> {
        let command = RedisCommand("ZREVRANGE").adding(keyspace.links(of: owner, to: side)).adding(0).adding(-1)
        return StoreOperation(redis.send(command), interpret: Self.members)
    }

    private func unsettledLinks(of owner: Subject) -> StoreOperation<[Entry]> {
        let prefix = Entry.recordPrefix(of: owner)
        let command = RedisCommand("ZRANGEBYLEX").adding(keyspace.unsettledLinks)
            .adding([UInt8(ascii: "[")] + prefix).adding([UInt8(ascii: "(")] + prefix + [.max])
        return StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in
            try reply.strings().map { (record) throws(StoreUnavailable) in
                var rest = record.dropFirst(prefix.count)
                guard let side = rest.popFirst().flatMap(Side.init) else {
                    throw StoreUnavailable(unreadable: "link", format: record.first)
                }
                return Entry(owner: owner, side: side, member: Subject(stored: Array(rest)))
            }
        }
    }

    private static func members(in reply: RedisReply) throws(StoreUnavailable) -> [Subject] {
        try reply.strings().map { (member) throws(StoreUnavailable) in
            guard member.first == format else { throw StoreUnavailable(unreadable: "link", format: member.first) }
            return Subject(stored: Array(member.dropFirst()))
        }
    }
}
