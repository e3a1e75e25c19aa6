import AttestNetworking
import AttestRedis
import AttestSupport
import Glibc

struct ChaosFailure: Error, CustomStringConvertible {
    let description: String
}

/// A process with a folder and a port on loopback, which can be started again as it was.
final class Member {
    let name: String
    let folder: String
    let host: String
    let port: UInt16
    var arguments: [String] = []
    private var process: ChildProcess?

    init(_ name: String, in parent: String, host: String = Network.serversHost) throws {
        self.name = name
        self.host = host
        folder = "\(parent)/\(name)"
        port = Self.newPort()
        try Files.makeFolder(folder)
    }

    private static let lastPort = Locked<UInt16>(12000)

    /// Nothing else listens in this namespace. The ports are below the range for outgoing connections, one of which
    /// could otherwise take a port while its owner is down.
    static func newPort() -> UInt16 {
        lastPort.withLock { port in
            port += 1
            return port
        }
    }

    var endpoint: Endpoint {
        .tcp(host: host, port: port)
    }

    var isRunning: Bool {
        process?.pid != nil
    }

    func start() throws {
        let log = try OpenFile("\(folder)/log", flags: O_WRONLY | O_CREAT | O_APPEND)
        process = try ChildProcess(arguments, in: folder, output: log)
    }

    /// Runs a tool in this member's folder, and throws if it fails.
    func runToEnd(_ command: [String], on loop: EventLoop) async throws {
        arguments = command
        try start()
        try await loop.wait(for: "\(name) to end") { !isRunning }
        guard process?.ending == "exit status 0" else { throw ChaosFailure(description: "\(name) failed") }
    }

    /// Runs a tool beside this member's own process.
    func run(_ command: [String], on loop: EventLoop) async throws {
        let tool = try Member(name, in: Files.folder(of: folder))
        try await tool.runToEnd([Files.findProgram(command[0]) ?? command[0]] + command.dropFirst(), on: loop)
    }

    func restart(after signal: Int32, on loop: EventLoop) async throws {
        send(signal)
        try await loop.wait(for: "\(name) to end") { !isRunning }
        try start()
    }

    func send(_ signal: Int32) {
        process?.send(signal: signal)
    }

    /// One command to a Redis, on a connection of its own. Nil if that fails.
    @discardableResult
    func ask(on loop: EventLoop, _ name: StaticString, _ arguments: String...) async -> RedisReply? {
        var settings = RedisSettings(endpoint: endpoint)
        settings.timeout = .seconds(5)
        return try? await askRedisOnce(arguments.reduce(RedisCommand(name)) { $0.adding($1) }, settings, on: loop)
    }
}

extension EventLoop {
    func wait(for what: String, _ condition: () async -> Bool) async throws {
        let deadline = Moment.now + .seconds(90)
        while await !condition() {
            guard Moment.now < deadline else { throw ChaosFailure(description: "gave up waiting for \(what)") }
            await sleep(for: .milliseconds(100))
        }
    }
}
