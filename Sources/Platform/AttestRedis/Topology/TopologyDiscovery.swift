import AttestNetworking

/// Asks the Sentinels, or a Cluster's nodes, where the primaries are.
///
/// A source that is cut off with an old primary goes on naming it. So several are asked, and for each slot the claim
/// with the highest epoch wins.
final class TopologyDiscovery {
    private struct Answer {
        let view: TopologyView
        /// When the round began in which the source gave it.
        let round: Moment
    }

    /// A larger Cluster's nodes take turns, so that the cost of a round does not grow with their number.
    private static let maxClusterNodesInRound = 8
    /// A source's last answer counts for this long after it falls silent, by when the others know all that it knew.
    private static let answerLifetime = Duration.seconds(10)

    private let loop: EventLoop
    private let isCluster: Bool
    private let seeds: [Endpoint]
    /// Those at the front are asked next.
    private var sources: [TopologySource]
    private var answers: [Endpoint: Answer] = [:]
    private var primaries: Set<Endpoint> = []
    private(set) var hostNames: [Endpoint: String] = [:]
    private(set) var nodeIDs: [Endpoint: String] = [:]

    init(_ settings: RedisSettings, on loop: EventLoop) {
        self.loop = loop
        isCluster = settings.layout == .cluster
        if case .sentinel(let sentinel) = settings.layout {
            seeds = sentinel.addresses
        } else {
            seeds = [settings.endpoint]
        }
        sources = seeds.map { TopologySource(at: $0, on: loop) }
    }

    /// The shards in the order of their slots, and never none. Only one call may run at a time.
    func shards(under settings: RedisSettings) async throws(RedisFailure) -> [Shard] {
        let round = Moment.now
        let isFirstAnswer = answers.isEmpty
        try await askNextSources(under: settings, in: round)
        if isCluster, isFirstAnswer {
            // The node in the URL may be the one that is cut off, so the members that it names have their say too.
            try? await askNextSources(under: settings, in: round)
        }
        let shards = latestShards()
        primaries = Set(shards.map(\.primary))
        return shards
    }

    func close() {
        for source in sources { source.close() }
    }

    /// Throws if none of them answers.
    private func askNextSources(under settings: RedisSettings, in round: Moment) async throws(RedisFailure) {
        let asked = isCluster ? Array(sources.prefix(Self.maxClusterNodesInRound)) : sources
        sources = sources.dropFirst(asked.count) + asked
        var failures: [Endpoint: RedisFailure] = [:]
        await loop.forEachConcurrently(asked) { [self] source in
            do throws(RedisFailure) {
                let view = try await source.view(under: settings, announcedName: hostNames[source.endpoint])
                answers[source.endpoint] = Answer(view: view, round: round)
            } catch {
                failures[source.endpoint] = error
            }
        }
        let answerCount = asked.count { failures[$0.endpoint] == nil }
        if answerCount == 0, let last = asked.last?.endpoint, let failure = failures[last] {
            throw RedisFailure("cannot learn from \(last) where the data is: \(failure)")
        }
        // A minority of Sentinels may all be behind, and their primary goes on taking writes. What the others last
        // said must then stand. A Cluster's primary stops serving by itself when it is cut off.
        if isCluster || answerCount > asked.count / 2 {
            answers = answers.filter { round - $0.value.round < Self.answerLifetime }
        }
        if isCluster { updateMembers() }
    }

    private func updateMembers() {
        let views = answers.values.sorted { $0.round > $1.round }.map(\.view)
        nodeIDs = views.reduce(into: [:]) { $0.merge($1.nodeIDs) { newer, _ in newer } }
        hostNames = views.reduce(into: [:]) { $0.merge($1.hostNames) { name, _ in name } }
        let members = Set(seeds + views.flatMap(\.members))
        for source in sources where !members.contains(source.endpoint) { source.close() }
        let staying = sources.filter { members.contains($0.endpoint) }
        let newcomers = members.subtracting(staying.map(\.endpoint))
        sources = newcomers.map { TopologySource(at: $0, on: loop) } + staying
    }

    private func latestShards() -> [Shard] {
        var lastMade: [TopologyView.Claim: Moment] = [:]
        for answer in answers.values {
            for claim in answer.view.claims { lastMade[claim] = max(lastMade[claim] ?? answer.round, answer.round) }
        }
        // Within one epoch, a newer answer wins because a node can change its address. After that the primary in use
        // wins, so that two spellings of one address do not take turns.
        let ranked = lastMade.map { claim, round in
            (shard: claim.shard, rank: (claim.epoch, round, primaries.contains(claim.shard.primary) ? 1 : 0))
        }
        return Self.overlay(ranked.sorted { $0.rank < $1.rank }.map(\.shard))
    }

    /// Gives each slot to the last of the shards that has it, and joins neighbouring slots of one primary.
    static func overlay(_ shards: [Shard]) -> [Shard] {
        let boundaries = Set(shards.flatMap { [$0.slots.lowerBound, $0.slots.upperBound + 1] }).sorted()
        var owners = [Endpoint?](repeating: nil, count: boundaries.count)
        let positions = Dictionary(uniqueKeysWithValues: zip(boundaries, boundaries.indices))
        for shard in shards {
            guard let first = positions[shard.slots.lowerBound], let end = positions[shard.slots.upperBound + 1]
            else { continue }
            for position in first..<end { owners[position] = shard.primary }
        }
        var runs: [Shard] = []
        for case (let position, let owner?) in owners.enumerated() {
            var firstSlot = boundaries[position]
            if let previous = runs.last, previous.primary == owner, previous.slots.upperBound + 1 == firstSlot {
                firstSlot = runs.removeLast().slots.lowerBound
            }
            runs.append(Shard(slots: firstSlot...boundaries[position + 1] - 1, primary: owner))
        }
        return runs
    }
}
