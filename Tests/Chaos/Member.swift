import AttestNetworking
import AttestRedis
import AttestSystem
import Glibc

struct ChaosFailure: Error, CustomStringConvertible {
    let description: String
}

/// A process with a folder and a port on loopback, which can be started again as it was.
final class Member {
    let name: String
    let folder: String
    let port: UInt16
    var arguments: [String] = []
    private var process: ChildProcess?

    init(_ name: String, in parent: String) throws {
        (self.name, folder, port) = (name, "\(parent)/\(name)", try Self.freePort())
        try Files.makeFolder(folder)
    }

    /// Below the range for outgoing connections, one of which could otherwise take it while its owner is down.
    static func freePort() throws -> UInt16 {
        for _ in 0..<100 {
            let port = UInt16.random(in: 12000..<32000)
            guard let socket = try? ListeningSocket(at: .tcp(host: "127.0.0.1", port: port)) else { continue }
            close(socket.descriptor)
            return port
        }
        throw ChaosFailure(description: "there is no free port")
    }

    var endpoint: Endpoint {
        .tcp(host: "127.0.0.1", port: port)
    }

    var isRunning: Bool {
        process?.pid != nil
    }

    func start() throws {
        let log = try OpenFile("\(folder)/log", flags: O_WRONLY | O_CREAT | O_APPEND)
        process = try ChildProcess(arguments, in: folder, output: log)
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
