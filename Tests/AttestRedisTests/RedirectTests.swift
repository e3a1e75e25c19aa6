import AttestNetworking
import AttestTestSupport
import Glibc
import Testing

@testable import AttestRedis

/// One node of a real Cluster, on loopback.
private struct Node {
    let port = ReservedPort()
    let busPort = ReservedPort()
    let process: ChildProcess
    let loop: EventLoop

    init(in folder: String, on loop: EventLoop) throws {
        self.loop = loop
        try Files.makeFolder(folder)
        let flags = "--bind 127.0.0.1 --port \(port.number) --cluster-enabled yes --cluster-port \(busPort.number)"
        let program = try #require(Files.findProgram("redis-server"))
        process = try ChildProcess(
            [program] + flags.split(separator: " ").map(String.init), in: folder,
            output: OpenFile("/dev/null", flags: O_WRONLY))
    }

    var settings: RedisSettings {
        var settings = RedisSettings(endpoint: .tcp(host: "127.0.0.1", port: port.number))
        settings.timeout = .seconds(30)
        return settings
    }

    @discardableResult
    func run(_ name: StaticString, _ arguments: String...) async throws -> String {
        try await askRedisOnce(arguments.reduce(RedisCommand(name)) { $0.adding($1) }, settings, on: loop).text ?? ""
    }

    func errorCount(_ code: String) async throws -> Int {
        let facts = try await askRedisOnce(RedisCommand("INFO").adding("errorstats"), settings, on: loop).infoFields
        return facts["errorstat_\(code)"].flatMap { Int($0.dropFirst("count=".count)) } ?? 0
    }
}

@Suite struct RedirectTests {
    @Test func aMovingSlotIsFollowedThroughAskAndTryAgainAndEachWriteRunsOnce() async throws {
        try await onLoop { loop in
            try await withTemporaryFolder { folder in
                let source = try Node(in: "\(folder)/source", on: loop)
                let target = try Node(in: "\(folder)/target", on: loop)
                defer { for node in [source, target] { node.process.send(signal: SIGKILL) } }
                try await startMovingSlot(of: "{a}", from: source, to: target)
                var settings = source.settings
                settings.layout = .cluster
                let client = RedisClient(settings, on: loop, log: .silent)
                defer { client.close() }

                // The source lacks this key, so it says ASK. The target also has yet to learn the script.
                let increment = RedisScript("for _, key in ipairs(KEYS) do redis.call('INCR', key) end return 1")
                _ = try await client.send(RedisCommand(increment, keyCount: 1).adding("{a}new")).value
                #expect(try await client.send(RedisCommand("GET").adding("{a}new")).value == .bytes(bytes("1")))
                #expect(try await source.errorCount("ASK") == 2)

                // These two keys are on different nodes until the second one has moved.
                let both = client.send(RedisCommand(increment, keyCount: 2).adding("{a}new").adding("{a}old"))
                try await eventually { try await source.errorCount("TRYAGAIN") + target.errorCount("TRYAGAIN") > 0 }
                #expect(!both.isSettled)
                try await source.run("MIGRATE", "127.0.0.1", "\(target.port.number)", "{a}old", "0", "30000")
                #expect(try await both.value == .integer(1))
                #expect(try await client.send(RedisCommand("GET").adding("{a}new")).value == .bytes(bytes("2")))
                #expect(try await client.send(RedisCommand("GET").adding("{a}old")).value == .bytes(bytes("8")))
            }
        }
    }

    /// Forms the Cluster with all slots on `source`, stores one key there, and leaves its slot half moved.
    private func startMovingSlot(of tag: String, from source: Node, to target: Node) async throws {
        for node in [source, target] { try await eventually { try await node.run("PING") == "PONG" } }
        try await source.run("CLUSTER", "ADDSLOTSRANGE", "0", "16383")
        try await source.run("CLUSTER", "MEET", "127.0.0.1", "\(target.port.number)", "\(target.busPort.number)")
        for node in [source, target] {
            try await eventually { try await node.run("CLUSTER", "INFO").contains("cluster_state:ok") }
        }
        try await source.run("SET", "\(tag)old", "7")
        let slot = "\(hashSlot(of: bytes(tag)[...]))"
        try await target.run("CLUSTER", "SETSLOT", slot, "IMPORTING", source.run("CLUSTER", "MYID"))
        try await source.run("CLUSTER", "SETSLOT", slot, "MIGRATING", target.run("CLUSTER", "MYID"))
    }
}
