import AttestNetworking
import AttestRedis
import Glibc

/// Something that goes wrong, and is put right again. A short run has only the first few.
enum Fault: String, CaseIterable {
    case promoteLaggard = "promote a replica that is behind"
    case restoreBackup = "restore a primary's older data"
    case cutPower = "cut the power to every server and node"
    case splitPrimary = "cut a primary off from the other nodes"
    case restartInOutage = "restart a server while Redis is frozen"
    case fillRedis = "fill a primary's memory"
    case killPrimary = "kill a primary"
    case isolatePrimary = "cut a primary off from everyone"
    case killServer = "kill a server"
    case freezePrimary = "freeze a primary"
    case freezeServer = "freeze a server"
    case failOver = "fail over"
    case restartServer = "restart a server"
    case killReplica = "kill a replica"
    case moveSlots = "move slots"
    case freezeReplica = "freeze a replica"
    case killSentinel = "kill a Sentinel"

    func applies(to layout: RedisLayout) -> Bool {
        switch self {
        case .promoteLaggard, .splitPrimary, .failOver, .killReplica, .freezeReplica: layout != .single
        case .moveSlots: layout == .cluster
        case .killSentinel: layout == .sentinel
        default: true
        }
    }

    /// Whether it may replace or restart a primary, which by default can lose the latest writes.
    var touchesPrimary: Bool {
        ![
            .fillRedis, .killServer, .freezeServer, .restartServer, .killReplica, .moveSlots, .freezeReplica,
            .killSentinel,
        ]
        .contains(self)
    }

    /// Whether it loses writes that a replica has, or keeps a replica from having any.
    var losesWrites: Bool {
        self == .promoteLaggard || self == .restoreBackup || self == .cutPower
    }
}

/// Inflicts faults on one run's processes and network.
struct Saboteur {
    let fleet: Fleet
    let redis: RedisGroup
    let network: Network

    func inflict(_ fault: Fault) async throws {
        let primaries = await redis.nodes(withRole: "master")
        let replicas = await redis.nodes(withRole: "slave")
        switch fault {
        case .promoteLaggard: try await promoteLaggard(after: pick(from: primaries), among: replicas)
        case .restoreBackup: try await turnBack([pick(from: primaries)], killing: [])
        case .cutPower: try await turnBack(redis.nodes, killing: fleet.servers + redis.sentinels)
        case .splitPrimary: try await split(pick(from: primaries))
        case .isolatePrimary: try await isolate(pick(from: primaries))
        case .restartInOutage: try await restartServerWhileRedisIsFrozen()
        case .fillRedis: try await fill(pick(from: primaries))
        case .failOver: try await redis.failOver()
        case .moveSlots: try await redis.moveSlots()
        case .killPrimary: try await end(pick(from: primaries), with: SIGKILL)
        case .killReplica: try await end(pick(from: replicas), with: SIGKILL)
        case .killSentinel: try await end(pick(from: redis.sentinels), with: SIGKILL)
        case .killServer: try await end(pick(from: fleet.servers), with: SIGKILL)
        case .restartServer: try await end(pick(from: fleet.servers), with: SIGTERM)
        case .freezePrimary: try await freeze(pick(from: primaries))
        case .freezeReplica: try await freeze(pick(from: replicas))
        case .freezeServer: try await freeze(pick(from: fleet.servers))
        }
    }

    private func pick(from members: [Member]) throws -> Member {
        guard let member = members.randomElement() else { throw ChaosFailure(description: "a fault has no victim") }
        return member
    }

    /// Long enough for a failover, or just not.
    private func pause() async {
        await fleet.loop.sleep(for: .milliseconds(Int.random(in: 700...4500)))
    }

    private func end(_ victim: Member, with signal: Int32) async throws {
        victim.send(signal)
        await pause()
        try await fleet.loop.wait(for: "\(victim.name) to end") { !victim.isRunning }
        try victim.start()
    }

    private func freeze(_ victim: Member) async {
        victim.send(SIGSTOP)
        await pause()
        victim.send(SIGCONT)
    }

    private func fill(_ primary: Member) async throws {
        for limit in ["1", "0"] {
            try await fleet.loop.wait(for: "\(primary.name) to take its memory limit") {
                await primary.ask(on: fleet.loop, "CONFIG", "SET", "maxmemory", limit) != nil
            }
            if limit == "1" { await pause() }
        }
    }

    /// The replica is kept from its primary by a wrong password, so the primary goes on serving meanwhile.
    private func promoteLaggard(after primary: Member, among replicas: [Member]) async throws {
        for replica in replicas { await replica.ask(on: fleet.loop, "CONFIG", "SET", "masterauth", "wrong") }
        await primary.ask(on: fleet.loop, "CLIENT", "KILL", "TYPE", "replica")
        await fleet.loop.sleep(for: .seconds(1))
        primary.send(SIGKILL)
        try await redis.waitForSuccessor(of: primary)
        for replica in replicas {
            await replica.ask(on: fleet.loop, "CONFIG", "SET", "masterauth", "")
            // A promotion has written the wrong password into the file.
            await replica.ask(on: fleet.loop, "CONFIG", "REWRITE")
        }
        try primary.start()
    }

    /// The nodes die, and come back with the files that they had a little earlier, before any failover can happen.
    private func turnBack(_ nodes: [Member], killing others: [Member]) async throws {
        for node in nodes {
            try await fleet.loop.wait(for: "\(node.name) to finish its rewrite") {
                let facts = await node.ask(on: fleet.loop, "INFO", "persistence")?.infoFields
                return facts?["aof_rewrite_in_progress"] == "0" && facts?["aof_rewrite_scheduled"] == "0"
            }
            try await node.run(["cp", "-a", "appendonlydir", "earlier"], on: fleet.loop)
        }
        await fleet.loop.sleep(for: .milliseconds(Int.random(in: 500...2000)))
        for member in nodes + others { member.send(SIGKILL) }
        try await fleet.loop.wait(for: "the victims to end") { !(nodes + others).contains(where: \.isRunning) }
        for node in nodes {
            Files.remove("\(node.folder)/appendonlydir")
            try await node.run(["mv", "earlier", "appendonlydir"], on: fleet.loop)
        }
        for member in nodes + others { try member.start() }
    }

    /// The servers still reach both sides, and the first Sentinel in their list stays with the old primary.
    /// One of them also starts anew meanwhile. All must leave the old primary before the partition ends.
    private func split(_ primary: Member) async throws {
        let inside = [primary] + redis.sentinels.prefix(1)
        try await network.partition(inside.map(\.host), from: hostsOfRedis(except: inside))
        try await redis.waitForSuccessor(of: primary)
        try await pick(from: fleet.servers).restart(after: SIGTERM, on: fleet.loop)
        await pause()
        try await fleet.loop.wait(for: "the servers to leave the old primary") { await !redis.isUsedByServers(primary) }
        try await network.heal()
    }

    private func isolate(_ primary: Member) async throws {
        try await network.partition([primary.host], from: hostsOfRedis(except: [primary]) + [Network.serversHost])
        await pause()
        try await network.heal()
    }

    /// The server listens after three seconds without having read a policy, and then gets calls for a while.
    private func restartServerWhileRedisIsFrozen() async throws {
        let frozen = redis.sentinels + redis.nodes
        for member in frozen { member.send(SIGSTOP) }
        try await pick(from: fleet.servers).restart(after: SIGKILL, on: fleet.loop)
        await fleet.loop.sleep(for: .seconds(5))
        for member in frozen { member.send(SIGCONT) }
    }

    private func hostsOfRedis(except excluded: [Member]) -> [String] {
        (redis.nodes + redis.sentinels).filter { member in !excluded.contains { $0 === member } }.map(\.host)
    }
}
