import AttestNetworking

/// Finds the primary for each command, behind Sentinel or in a Cluster, and follows it when it moves.
///
/// A command is sent again only when Redis has said that it did not run it.
final class Router {
    /// A Cluster redirects by itself, so it needs asking less often than Sentinels do.
    private static let clusterInterval = Duration.seconds(1)
    private static let sentinelInterval = Duration.milliseconds(250)
    /// While a primary cannot be reached, or after a redirect.
    private static let troubleInterval = Duration.milliseconds(100)
    /// While a slot moves, two nodes may point at each other for a moment. After so many redirects, a command pauses.
    private static let maxImmediateRedirects = 3
    private static let redirectPause = Duration.milliseconds(5)

    private let client: RedisClient
    private let discovery: TopologyDiscovery
    private let isCluster: Bool
    private var nodes: [Endpoint: RedisNode] = [:]
    private var owners = [RedisNode?](repeating: nil, count: Shard.slotCount)
    private(set) var shards: [Shard] = []
    private var failure: RedisFailure?
    private var hasRefreshed = false
    /// The commands that came before the first refresh had ended.
    private var earlyCommands: [PendingReply] = []
    private var awaitingRefresh: [Promise<Void>] = []
    private var wakeUp = Promise<Void>()
    private var hasBeenRedirected = false
    private var isClosed = false

    init(for client: RedisClient) {
        self.client = client
        discovery = TopologyDiscovery(client.settings, on: client.loop)
        isCluster = client.settings.layout == .cluster
        client.loop.spawn { await self.watch() }
    }

    var isConnected: Bool {
        !shards.isEmpty && primaries.allSatisfy(\.isConnected)
    }

    /// In the order of their first slots.
    var primaries: [RedisNode] {
        var seen = Set<Endpoint>()
        return shards.filter { seen.insert($0.primary).inserted }.compactMap { nodes[$0.primary] }
    }

    func hostName(of endpoint: Endpoint) -> String? {
        discovery.hostNames[endpoint]
    }

    /// What every server calls this node of a Cluster, however it spells the address. Nil behind Sentinel.
    func nodeName(of endpoint: Endpoint) -> String? {
        isCluster ? discovery.nodeIDs[endpoint] ?? "\(endpoint)" : nil
    }

    func send(_ pending: PendingReply) {
        let slot = isCluster ? pending.command.slot : 0
        if let node = owners[slot] {
            node.send(pending)
        } else if hasRefreshed {
            pending.complete(with: .failure(failure ?? RedisFailure("no node of the Cluster has slot \(slot)")))
        } else {
            earlyCommands.append(pending)
        }
    }

    /// Returns after a refresh of the layout that began after this call.
    func refreshNow() async throws(RedisFailure) {
        if !isClosed {
            let done = Promise<Void>()
            awaitingRefresh.append(done)
            wakeUp.fulfill(())
            await done.value
        }
        if let failure { throw failure }
    }

    /// Sends a command again if `refusal` is a Cluster's redirect. Returns whether it did.
    func follow(_ refusal: String, of pending: PendingReply, by asked: Endpoint) -> Bool {
        // MOVED and ASK are followed by a slot and an address.
        let words = refusal.split(separator: " ").map(String.init)
        guard isCluster, !isClosed, let code = words.first, ["MOVED", "ASK", "TRYAGAIN"].contains(code) else {
            return false
        }
        let deadline = pending.redirectDeadline ?? .now + client.settings.timeout
        guard Moment.now < deadline else { return false }
        pending.redirectDeadline = deadline
        pending.isAsking = code == "ASK"
        pending.redirects += 1

        let target = words.count == 3 ? Endpoint(redirect: words[2], from: asked).map(node) : nil
        if code == "MOVED", let target {
            owners[pending.command.slot] = target
            hasBeenRedirected = true
        }
        if let target, pending.redirects <= Self.maxImmediateRedirects {
            target.send(pending)
            return true
        }
        client.loop.spawn { [self] in
            await client.loop.sleep(for: Self.redirectPause)
            if let target { target.send(pending) } else { send(pending) }
        }
        return true
    }

    func close() {
        isClosed = true
        failure = RedisFailure("the client was closed")
        let open = nodes.values
        nodes = [:]
        adopt([])
        for node in open { node.close(because: "the client was closed") }
        sendEarlyCommands()
        discovery.close()
    }

    private func watch() async {
        var nextRefresh = Moment.now
        while !isClosed {
            if nextRefresh <= .now || hasBeenRedirected || !isConnected || !awaitingRefresh.isEmpty {
                await refresh()
                nextRefresh = .now + (isCluster ? Self.clusterInterval : Self.sentinelInterval)
            }
            wakeUp = Promise()
            if awaitingRefresh.isEmpty { await client.loop.sleep(for: Self.troubleInterval, orUntil: wakeUp) }
        }
        for promise in awaitingRefresh { promise.fulfill(()) }
        discovery.close()
    }

    private func refresh() async {
        let waiters = awaitingRefresh
        awaitingRefresh = []
        defer { for promise in waiters { promise.fulfill(()) } }
        do {
            let found = try await discovery.shards(under: client.settings)
            guard !isClosed else { return }
            failure = nil
            if found != shards || hasBeenRedirected { adopt(found) }
        } catch {
            // The last layout stays in use, since the primaries may be well.
            if failure == nil, !shards.isEmpty { client.log.warning("cannot follow failovers", ["cause": "\(error)"]) }
            failure = error
        }
        sendEarlyCommands()
    }

    private func sendEarlyCommands() {
        hasRefreshed = true
        let commands = earlyCommands
        earlyCommands = []
        for pending in commands { send(pending) }
    }

    private func adopt(_ layout: [Shard]) {
        shards = layout
        hasBeenRedirected = false
        owners = [RedisNode?](repeating: nil, count: Shard.slotCount)
        for shard in layout {
            let owner: RedisNode? = node(at: shard.primary)
            owners.replaceSubrange(shard.slots, with: repeatElement(owner, count: shard.slots.count))
        }
        for (endpoint, node) in nodes where !layout.contains(where: { $0.primary == endpoint }) {
            nodes[endpoint] = nil
            // The commands that are on their way there get the usual time to be answered.
            client.loop.spawn { [client] in
                await client.loop.sleep(for: client.settings.timeout)
                node.close(because: "the server is no longer a primary")
            }
        }
    }

    private func node(at endpoint: Endpoint) -> RedisNode {
        if let known = nodes[endpoint] { return known }
        let node = RedisNode(at: endpoint, for: client)
        nodes[endpoint] = node
        return node
    }
}
