package import AttestNetworking
package import AttestRedis
package import AttestStore
import AttestSupport
import Glibc

/// Runs `body` on a new loop, as part of the calling test.
package func onLoop(_ body: @escaping @Sendable (EventLoop) async throws -> Void) async throws {
    let loop = EventLoop(label: "test")
    defer { loop.stop() }
    try await Task(executorPreference: loop) { try await body(loop) }.value
}

/// A real `redis-server` for one test, and a client that has reached it.
package struct LiveRedis {
    package let loop: EventLoop
    package let server: PrivateRedis
    package let client: RedisClient

    @discardableResult
    package func run(_ name: StaticString, _ arguments: String...) async throws -> RedisReply {
        try await client.send(arguments.reduce(RedisCommand(name)) { $0.adding($1) }).value
    }

    package func names(matching pattern: String = "*") async throws -> [String] {
        guard case .array(let names) = try await run("KEYS", pattern) else { return [] }
        return names.compactMap { if case .bytes(let name) = $0 { String(decoding: name, as: UTF8.self) } else { nil } }
    }

    /// How often Redis has run each command since the last call of this, be it for a client or for a script.
    @discardableResult
    package func commandsRun() async throws -> [String: Int] {
        var counts: [String: Int] = [:]
        for (name, figures) in try await run("INFO", "commandstats").infoFields where !name.contains("config") {
            counts[String(name.trimmingPrefix("cmdstat_"))] = Int(figures.trimmingPrefix("calls=").prefix { $0 != "," })
        }
        try await run("CONFIG", "RESETSTAT")
        return counts
    }

    /// Runs `body` while Redis accepts connections and answers nothing.
    package func frozen<Value>(_ body: () async throws -> Value) async rethrows -> Value {
        server.process?.send(signal: SIGSTOP)
        defer { server.process?.send(signal: SIGCONT) }
        return try await body()
    }

    package func waitUntilReachable() async throws {
        try await eventually { try await run("PING") == .bytes(bytes("PONG")) }
    }
}

/// Each test with a Redis holds two of Dispatch's 255 threads. If all were held, none of those tests could go on.
private let freePlaces = Locked(48)

private func takePlace() -> Bool {
    freePlaces.withLock { free in
        guard free > 0 else { return false }
        free -= 1
        return true
    }
}

package func withRedis(
    timeout: Duration = .seconds(20), _ body: @escaping @Sendable (LiveRedis) async throws -> Void
) async throws {
    while !takePlace() { try await Task.sleep(for: .milliseconds(50)) }
    defer { freePlaces.withLock { $0 += 1 } }
    try await withTemporaryFolder { folder in
        let server = try PrivateRedis(dataFolder: folder, log: .silent, losses: DataLossLog(.silent, clock: .system))
        defer { try? server.stop() }
        try await onLoop { loop in
            var settings = RedisSettings(endpoint: server.endpoint)
            settings.timeout = timeout
            let redis = LiveRedis(loop: loop, server: server, client: RedisClient(settings, on: loop, log: .silent))
            defer { redis.client.close() }
            try await redis.waitUntilReachable()
            try await body(redis)
        }
    }
}
