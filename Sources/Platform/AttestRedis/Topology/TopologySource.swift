import AttestNetworking
import AttestSupport

/// One Sentinel, or one node of a Cluster, and the connection on which it is asked for its view.
final class TopologySource {
    let endpoint: Endpoint
    private let loop: EventLoop
    private var connection: RedisConnection?

    init(at endpoint: Endpoint, on loop: EventLoop) {
        self.endpoint = endpoint
        self.loop = loop
    }

    /// Only one call may run at a time.
    func view(under settings: RedisSettings, announcedName: String?) async throws(RedisFailure) -> TopologyView {
        guard case .sentinel(let sentinel) = settings.layout else {
            return try await clusterView(through: connect(settings, announcedName: announcedName))
        }
        var sentinelSettings = settings
        sentinelSettings.user = sentinel.user
        sentinelSettings.password = sentinel.password
        sentinelSettings.passwordFile = nil
        sentinelSettings.database = 0
        return try await sentinelView(of: sentinel.master, through: connect(sentinelSettings, announcedName: nil))
    }

    func close() {
        connection.take()?.close(because: "the client no longer asks this node")
    }

    private func connect(_ settings: RedisSettings, announcedName: String?) async throws(RedisFailure)
        -> RedisConnection
    {
        if let connection, connection.isOpen { return connection }
        let opened = try await RedisConnection.open(to: endpoint, announcedName: announcedName, settings, on: loop)
        connection = opened
        return opened
    }

    private func sentinelView(of master: String, through connection: RedisConnection) async throws(RedisFailure)
        -> TopologyView
    {
        // During a failover, SENTINEL MASTER gives the new epoch with the old address. So the address comes from the
        // other command, which goes second in order never to be older than the epoch.
        let facts = connection.ask(RedisCommand("SENTINEL").adding("master").adding(master))
        let address = connection.ask(RedisCommand("SENTINEL").adding("get-master-addr-by-name").adding(master))
        guard let primary = NodeEntry(try await address.value, from: endpoint)?.endpoint else {
            throw RedisFailure("it has no master named \(quoted(master))")
        }
        // An ACL may allow only the second command.
        let epoch = (try? facts.reply())?.field("config-epoch")?.text.flatMap { UInt64($0) } ?? 0
        let shard = Shard(slots: Shard.allSlots, primary: primary)
        return TopologyView(claims: [TopologyView.Claim(shard: shard, epoch: epoch)])
    }

    private func clusterView(through connection: RedisConnection) async throws(RedisFailure) -> TopologyView {
        // The epochs go first for the same reason as above. A managed service may refuse to give them.
        let nodes = connection.ask(RedisCommand("CLUSTER").adding("NODES"))
        let slots = try await connection.ask(RedisCommand("CLUSTER").adding("SLOTS")).value
        return try TopologyView(slots: slots, nodes: try? nodes.reply(), from: endpoint)
    }
}
