import AttestModel
import AttestNetworking
import AttestStore

/// Blocks and lifts, for a subject and for the installations of an account. Every step is safe to repeat.
///
/// An installation gets a block record of its own, so that its assertion needs no second read. A block is
/// written before the account's links are read, and a link before the account's block is read. So when the two race,
/// at least one of them sees the other.
struct BlockFlow {
    private static let installationsAtOnce = 32

    let app: App

    private var blocks: BlockStore {
        app.stores.blocks
    }

    func run(_ request: BlockSubjectRequest, by caller: String) async throws(StoreUnavailable) -> BlockSubjectResponse {
        let subject = request.subject
        var response = BlockSubjectResponse()
        response.wasSubjectUnknown = try await isUnknown(subject)
        let block = Block(subject: subject, at: app.lane.clock.now, by: caller, note: request.note)
        try await change(subject.tag) { causes in
            guard !request.lifts else { return causes.removeAll() }
            var own = block
            // Blocking again, as to correct a note, must not free the installations.
            own.coversInstallations = request.withInstallations || causes.own?.coversInstallations == true
            causes = causes.filter { $0.throughAccount != nil } + [own]
        }
        response.installations = try await app.stores.links.links(of: subject).installations
        response.coversInstallations =
            try await settle(response.installations, of: subject).own?.coversInstallations == true
        return response
    }

    /// Call this once the links are stored. Returns whether the account is blocked.
    func extendBlock(of account: Subject, to installations: [Subject]) async throws(StoreUnavailable) -> Bool {
        let causes = try await blocks.blocks(of: account.tag).value
        guard causes.own?.coversInstallations == true else { return !causes.isEmpty }
        return try await !settle(installations, of: account).isEmpty
    }

    /// Changes a subject's causes, and carries the result to its keys and its tokens.
    func change(_ subject: SubjectTag, through accounts: [SubjectTag] = [], _ change: (inout [Block]) -> Void)
        async throws(StoreUnavailable)
    {
        try await blocks.update(subject, through: accounts, change)
        let holder = Holder(subject, in: app.rules)
        try await app.stores.keys.copyBlockToKeys(of: subject) { (isBlocked) async throws(StoreUnavailable) in
            try await app.lane.revocationLog.add(holder: holder.number, isRevoked: isBlocked)
        }
    }

    /// Removes the subject's name and note from its block, and from those of its installations. The blocks stay.
    func eraseName(of subject: Subject) async throws(StoreUnavailable) {
        let tag = subject.tag
        try await forEach(blocks.reach(of: tag)) { (installation) async throws(StoreUnavailable) in
            try await blocks.update(installation) { causes in
                for position in causes.indices where causes[position].throughAccount?.tag == tag {
                    causes[position].throughAccount?.name = nil
                }
            }
        }
        try await blocks.update(tag) { causes in
            for position in causes.indices {
                causes[position].subject = nil
                causes[position].note = ""
            }
        }
    }

    /// Brings the installations into line with the account's block, and returns that. It goes on until the block has
    /// held still, so that the later of two racing changes wins.
    private func settle(_ installations: [Subject], of account: Subject) async throws(StoreUnavailable) -> [Block] {
        var wereCovered: Bool?
        while true {
            let causes = try await blocks.blocks(of: account.tag).value
            let cover = causes.own.flatMap { $0.coversInstallations ? $0 : nil }
            if wereCovered == (cover != nil) { return causes }
            if let cover {
                try await forEach(installations) { (installation) async throws(StoreUnavailable) in
                    try await block(installation, through: account, under: cover)
                }
            } else {
                try await freeInstallations(of: account.tag)
            }
            wereCovered = cover != nil
        }
    }

    private func block(_ installation: Subject, through account: Subject, under cover: Block)
        async throws(StoreUnavailable)
    {
        var block = Block(subject: installation, at: app.lane.clock.now, by: cover.by)
        block.throughAccount = Block.Account(tag: account.tag, name: account)
        try await change(installation.tag, through: [account.tag]) { $0.addIfNew(block) }
    }

    private func freeInstallations(of account: SubjectTag) async throws(StoreUnavailable) {
        try await forEach(blocks.reach(of: account)) { (installation) async throws(StoreUnavailable) in
            try await change(installation) { causes in causes.removeAll { $0.throughAccount?.tag == account } }
            try await blocks.remove(installation, fromReachOf: account)
        }
    }

    /// Several installations share each round trip. Nothing is begun after the first failure.
    private func forEach<Item>(_ installations: [Item], _ body: @escaping (Item) async throws(StoreUnavailable) -> Void)
        async throws(StoreUnavailable)
    {
        var waiting = installations[...]
        var failure: StoreUnavailable?
        let tasks = Array(0..<min(Self.installationsAtOnce, installations.count))
        await app.lane.pool.loop.forEachConcurrently(tasks) { _ in
            while failure == nil, let installation = waiting.popFirst() {
                do throws(StoreUnavailable) {
                    try await body(installation)
                } catch {
                    failure = error
                }
            }
        }
        if let failure { throw failure }
    }

    private func isUnknown(_ subject: Subject) async throws(StoreUnavailable) -> Bool {
        guard try await app.stores.exemptions.standing(of: subject.tag).value == .ordinary else { return false }
        guard try await app.stores.links.links(of: subject) == SubjectLinks() else { return false }
        guard try await app.stores.keys.keys(of: subject, atMost: 1).isEmpty else { return false }
        return try await app.decider.failures.recent(of: [subject]).isEmpty
    }
}
