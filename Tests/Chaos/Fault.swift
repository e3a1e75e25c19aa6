import AttestNetworking
import Glibc

/// Something that goes wrong, and is put right again.
enum Fault: String, CaseIterable {
    case killPrimary = "kill a primary"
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
        case .failOver, .killReplica, .freezeReplica: layout != .single
        case .moveSlots: layout == .cluster
        case .killSentinel: layout == .sentinel
        default: true
        }
    }

    func inflict(on fleet: Fleet, and redis: RedisGroup) async throws {
        let victims: [Member]
        switch self {
        case .failOver: return try await redis.failOver()
        case .moveSlots: return try await redis.moveSlots()
        case .killServer, .freezeServer, .restartServer: victims = fleet.servers
        case .killPrimary, .freezePrimary: victims = await redis.nodes(withRole: "master")
        case .killReplica, .freezeReplica: victims = await redis.nodes(withRole: "slave")
        case .killSentinel: victims = redis.sentinels
        }
        guard let victim = victims.randomElement() else { throw ChaosFailure(description: "nobody to \(rawValue)") }
        let freezes = [.freezeServer, .freezePrimary, .freezeReplica].contains(self)
        victim.send(freezes ? SIGSTOP : self == .restartServer ? SIGTERM : SIGKILL)
        // Long enough for a failover, or just not.
        await fleet.loop.sleep(for: .milliseconds(Int.random(in: 700...4500)))
        guard !freezes else { return victim.send(SIGCONT) }
        try await fleet.loop.wait(for: "\(victim.name) to end") { !victim.isRunning }
        try victim.start()
    }
}
