import AttestNetworking
import AttestSystem

/// Finds the primary for each command, behind Sentinel or in a Cluster, and follows it when it moves.
final class Router {
    private let client: RedisClient
    private let informant: Informant
    private let isCluster: Bool
    private var nodes: [Endpoint: RedisNode] = [:]
    private var owners = [RedisNode?](repeating: nil, count: Shard.slotCount)
    private(set) var shards: [Shard] = []
    private var failure: RedisFailure?
    /// Until the first look has ended.
    private var waiting: [PendingReply]? = []
    private var awaitingLook: [Promise<Void>] = []
    private var nudge = Promise<Void>()
    private var hasBeenRedirected = false
    private var isClosed = false

    init(for client: RedisClient) {
        self.client = client
        informant = Informant(client.settings, on: client.loop)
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

    func send(_ pending: PendingReply) {
        let slot = isCluster ? pending.command.slot : 0
        if let node = owners[slot] { return node.send(pending) }
        guard waiting?.append(pending) == nil else { return }
        pending.complete(with: .failure(failure ?? RedisFailure("no node of the Cluster has slot \(slot)")))
    }

    /// Returns after a look at the layout that began after this call.
    func lookAgain() async throws(RedisFailure) {
        if !isClosed {
            let done = Promise<Void>()
            awaitingLook.append(done)
            nudge.fulfill(())
            await done.value
        }
        if let failure { throw failure }
    }

    /// Sends a command again if Redis has said that it did not run it and where to go. True if so.
    func follow(_ refusal: String, of pending: PendingReply, by asked: Endpoint) -> Bool {
        let words = refusal.split(separator: " ").map(String.init)
        guard isCluster, !isClosed, ["MOVED", "ASK", "TRYAGAIN"].contains(words.first) else { return false }
        let deadline = pending.redirectDeadline ?? .now + client.settings.timeout
        (pending.redirectDeadline, pending.isAsking) = (deadline, words[0] == "ASK")
        pending.redirects += 1
        guard Moment.now < deadline else { return false }
        let target = words.count == 3 ? Endpoint(redirect: words[2], from: asked).map(node) : nil
        if words[0] == "MOVED", let target {
            (owners[pending.command.slot], hasBeenRedirected) = (target, true)
        }
        let resend = { [self] in if let target { target.send(pending) } else { send(pending) } }
        // A slot on the move takes a moment, during which two nodes may point at each other.
        guard target == nil || pending.redirects > 3 else {
            resend()
            return true
        }
        client.loop.spawn { [loop = client.loop] in
            await loop.sleep(for: .milliseconds(5))
            resend()
        }
        return true
    }

    func close() {
        (isClosed, failure) = (true, RedisFailure("the client was closed"))
        let open = nodes.values
        nodes = [:]
        adopt([])
        for node in open { node.close(because: "the client was closed") }
        for pending in waiting.take() ?? [] { send(pending) }
        informant.close()
    }

    private func watch() async {
        var nextLook = Moment.now
        while !isClosed {
            let isTroubled = hasBeenRedirected || !isConnected
            if nextLook <= .now || isTroubled || !awaitingLook.isEmpty {
                await look()
                nextLook = .now + .milliseconds(isCluster ? 1000 : 250)
                if isTroubled, !isConnected { informant.moveOn() }
            }
            nudge = Promise()
            if awaitingLook.isEmpty { await client.loop.sleep(for: .milliseconds(100), orUntil: nudge) }
        }
        for promise in awaitingLook { promise.fulfill(()) }
        informant.close()
    }

    private func look() async {
        let askers = awaitingLook
        awaitingLook = []
        defer { for promise in askers { promise.fulfill(()) } }
        do {
            let found = try await informant.shards()
            guard !isClosed else { return }
            failure = nil
            if found != shards || hasBeenRedirected { adopt(found) }
        } catch {
            // The last layout stays in use, since the primaries may be well.
            if failure == nil, !shards.isEmpty { client.log.warning("cannot follow failovers", ["cause": "\(error)"]) }
            failure = error
        }
        for pending in waiting.take() ?? [] { send(pending) }
    }

    private func adopt(_ layout: [Shard]) {
        (shards, hasBeenRedirected) = (layout, false)
        owners = [RedisNode?](repeating: nil, count: Shard.slotCount)
        for shard in layout {
            owners.replaceSubrange(
                shard.slots, with: repeatElement(Optional(node(at: shard.primary)), count: shard.slots.count))
        }
        for (endpoint, node) in nodes where !layout.contains(where: { $0.primary == endpoint }) {
            nodes[endpoint] = nil
            // Its commands in flight get their time.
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
