import AttestNetworking
import AttestRedis

enum RedisLayout: String {
    case single
    /// A primary, a replica and three Sentinels.
    case sentinel
    /// Three primaries with a replica each.
    case cluster

    var nodeCount: Int {
        switch self {
        case .single: 1
        case .sentinel: 2
        case .cluster: 6
        }
    }
}

/// The Redis processes of a run.
final class RedisGroup {
    let layout: RedisLayout
    private(set) var nodes: [Member] = []
    private(set) var sentinels: [Member] = []
    private let minReplicas: Int
    private let loop: EventLoop

    init(_ layout: RedisLayout, minReplicas: Int, in folder: String, on loop: EventLoop) throws {
        self.minReplicas = minReplicas
        self.layout = layout
        self.loop = loop
        guard let program = Files.findProgram("redis-server") else {
            throw ChaosFailure(description: "redis-server is not on the PATH")
        }
        var memberCount = 0
        func member(_ name: String, _ lines: [String], flags: [String] = []) throws -> Member {
            memberCount += 1
            let member = try Member(name, in: folder, host: "127.0.1.\(memberCount)")
            let all =
                ["bind \(member.host)", "bind-source-addr \(member.host)", "port \(member.port)", "protected-mode no"]
                + lines
            try Files.write(all.joined(separator: "\n") + "\n", to: "\(member.folder)/redis.conf")
            member.arguments = [program, "redis.conf"] + flags
            return member
        }
        for number in 0..<layout.nodeCount {
            // Without syncing, each write reaches the kernel before its reply, so a killed process loses nothing.
            var lines = [
                "save \"\"", "appendonly yes", "appendfsync no", "repl-diskless-sync-delay 0", "repl-backlog-size 64mb",
                "auto-aof-rewrite-percentage 0",
            ]
            if layout == .sentinel, number == 1 { lines.append("replicaof \(nodes[0].host) \(nodes[0].port)") }
            if layout == .cluster {
                lines += ["cluster-enabled yes", "cluster-port \(Member.newPort())", "cluster-node-timeout 1500"]
            }
            nodes.append(try member("redis-\(number)", lines))
        }
        for number in 0..<(layout == .sentinel ? 3 : 0) {
            let lines = [
                "monitor main \(nodes[0].host) \(nodes[0].port) 2", "down-after-milliseconds main 1000",
                "failover-timeout main 4000",
            ]
            sentinels.append(try member("sentinel-\(number)", lines.map { "sentinel \($0)" }, flags: ["--sentinel"]))
        }
    }

    /// The `redis` group of a configuration.
    var settingsText: String {
        let addresses = sentinels.map { "\($0.endpoint)" }.joined(separator: ", ")
        let replicas = minReplicas > 0 ? ", min_replicas: \(minReplicas)" : ""
        return switch layout {
        case .single: "{url: 'redis://\(nodes[0].endpoint)'}"
        case .sentinel: "{sentinel: {addresses: [\(addresses)], master: main}\(replicas)}"
        case .cluster: "{url: 'redis://\(nodes[0].endpoint)', cluster: true\(replicas)}"
        }
    }

    func start() async throws {
        for node in nodes { try node.start() }
        for node in nodes { try await loop.wait(for: node.name) { await node.ask(on: loop, "PING") != nil } }
        if layout == .cluster {
            try await runClusterCommand(["create"] + nodes.map { "\($0.endpoint)" } + ["--cluster-replicas", "1"])
        }
        for sentinel in sentinels { try sentinel.start() }
        try await waitUntilHealthy()
    }

    func nodes(withRole role: String) async -> [Member] {
        var found: [Member] = []
        for node in nodes where await replication(of: node)["role"] == role { found.append(node) }
        return found
    }

    /// Each primary has its replica in step, and all who watch agree.
    func waitUntilHealthy() async throws {
        try await loop.wait(for: "Redis to heal") {
            let primaries = await nodes(withRole: "master")
            guard primaries.count == (nodes.count + 1) / 2 else { return false }
            for node in nodes where layout != .single {
                let facts = await replication(of: node)
                guard facts["master_link_status"] == "up" || facts["slave0"]?.contains("state=online") == true else {
                    return false
                }
                guard layout == .cluster else { continue }
                let cluster = await node.ask(on: loop, "CLUSTER", "INFO")?.infoFields
                guard cluster?["cluster_state"] == "ok", cluster?["cluster_slots_ok"] == "16384" else { return false }
            }
            for sentinel in sentinels {
                let view = await sentinel.ask(on: loop, "INFO", "sentinel")?.infoFields["master0"] ?? ""
                guard view.contains("status=ok,address=\(primaries[0].endpoint),slaves=1,sentinels=3") else {
                    return false
                }
            }
            return true
        }
    }

    /// Promotes a replica while its primary is alive.
    func failOver() async throws {
        guard let replica = await nodes(withRole: "slave").randomElement() else { return }
        try await loop.wait(for: "a failover") {
            if await replication(of: replica)["role"] == "master" { return true }
            await sentinels.first?.ask(on: loop, "SENTINEL", "FAILOVER", "main")
            if layout == .cluster { await replica.ask(on: loop, "CLUSTER", "FAILOVER") }
            await loop.sleep(for: .seconds(2))
            return await replication(of: replica)["role"] == "master"
        }
    }

    /// Returns once the other side of a partition has replaced `primary`.
    func waitForSuccessor(of primary: Member) async throws {
        let others = nodes.filter { $0 !== primary }
        try await loop.wait(for: "a successor to \(primary.name)") {
            var primaries = 0
            for node in others where await replication(of: node)["role"] == "master" { primaries += 1 }
            return primaries == nodes.count / 2
        }
    }

    /// Whether a server still has a connection to the node on which it does more than ask for the layout.
    func isUsedByServers(_ node: Member) async -> Bool {
        guard case .bytes(let list) = await node.ask(on: loop, "CLIENT", "LIST") else { return true }
        return String(decoding: list, as: UTF8.self).split(separator: "\n").contains { client in
            client.contains(" addr=\(Network.serversHost):") && !client.contains(" cmd=cluster|")
                && !client.contains(" cmd=client|list")
        }
    }

    func moveSlots() async throws {
        var ids: [String] = []
        for node in await nodes(withRole: "master").shuffled() {
            if case .bytes(let id) = await node.ask(on: loop, "CLUSTER", "MYID") {
                ids.append(String(decoding: id, as: UTF8.self))
            }
        }
        try await runClusterCommand([
            "reshard", "\(nodes[0].endpoint)", "--cluster-from", ids[0], "--cluster-to", ids[1], "--cluster-slots",
            "200",
        ])
    }

    /// The planted fault: now and then a lone Redis forgets its latest writes, in a way that no server can notice.
    func rollBack() async {
        let save = """
            redis.call('DEL', 'saved')
            for _, name in ipairs(redis.call('KEYS', 'attestd:*:dev:*')) do
              if redis.call('TYPE', name).ok == 'string' then redis.call('HSET', 'saved', name, redis.call('GET', name)) end
            end
            """
        let restore = """
            for _, name in ipairs(redis.call('KEYS', 'attestd:*:dev:*')) do redis.call('DEL', name) end
            local saved = redis.call('HGETALL', 'saved')
            for at = 1, #saved, 2 do redis.call('SET', saved[at], saved[at + 1]) end
            """
        for _ in 0..<8 {
            await loop.sleep(for: .milliseconds(700))
            await nodes[0].ask(on: loop, "EVAL", save, "0")
            await loop.sleep(for: .milliseconds(200))
            await nodes[0].ask(on: loop, "EVAL", restore, "0")
        }
    }

    private func replication(of node: Member) async -> [String: String] {
        await node.ask(on: loop, "INFO", "replication")?.infoFields ?? [:]
    }

    private func runClusterCommand(_ words: [String]) async throws {
        let tool = try Member("redis-cli", in: Files.folder(of: nodes[0].folder))
        let program = Files.findProgram("redis-cli") ?? "redis-cli"
        try await tool.runToEnd([program, "--cluster"] + words + ["--cluster-yes"], on: loop)
    }
}
