package import AttestNetworking
package import AttestSystem

/// A loop's connection to Redis, which it keeps up by itself.
package final class RedisClient {
    private enum State {
        /// Nothing has failed yet, or the connection has only just been lost, so commands wait for this one attempt.
        case connecting
        case connected(RedisConnection)
        /// Commands fail at once, while attempts go on in the background.
        case down(RedisFailure)
    }

    private static let longestPause = Duration.milliseconds(250)

    private let settings: RedisSettings
    private let loop: EventLoop
    private let log: Log
    private var state = State.connecting
    private var waiting: [PendingReply] = []
    private var isClosed = false
    private var hasConnected = false
    private var latencyOfPastConnections = LatencyHistogram()
    private var nextReport = Moment.now

    package init(_ settings: RedisSettings, on loop: EventLoop, log: Log) {
        self.settings = settings
        self.loop = loop
        self.log = log
        loop.spawn { await self.stayConnected() }
    }

    package var isConnected: Bool {
        if case .connected(let connection) = state { connection.isOpen } else { false }
    }

    package var latency: LatencyHistogram {
        if case .connected(let connection) = state {
            latencyOfPastConnections + connection.latency
        } else {
            latencyOfPastConnections
        }
    }

    /// Why the last attempt to connect failed, if it did.
    private var outage: RedisFailure? {
        if case .down(let failure) = state { failure } else { nil }
    }

    package func send(_ command: RedisCommand) -> PendingReply {
        let pending = PendingReply(command: command)
        route(pending)
        return pending
    }

    package func close() {
        isClosed = true
        if case .connected(let connection) = state { connection.close(because: "the client was closed") }
        enter(.down(RedisFailure("the client was closed")))
    }

    private func stayConnected() async {
        var pause = Duration.zero
        while !isClosed {
            do {
                let connection = try await connect()
                guard !isClosed else { return connection.close(because: "the client was closed") }
                let began = Moment.now
                await serve(connection)
                if Moment.now - began > .seconds(1) { pause = .zero }
            } catch {
                // The caller reports a failure at start, which may be no more than a Redis that is still loading.
                if hasConnected, error != outage {
                    log.error("Redis is unavailable", ["redis": "\(settings.endpoint)", "cause": "\(error)"])
                }
                enter(.down(error))
            }
            if pause > .zero { await loop.sleep(for: pause * Double.random(in: 0.5...1)) }
            pause = min(Self.longestPause, pause * 2 + .milliseconds(10))
        }
    }

    private func serve(_ connection: RedisConnection) async {
        log.info("connected to Redis", ["redis": "\(settings.endpoint)"])
        connection.onRefusal = report
        hasConnected = true
        enter(.connected(connection))
        let failure = await connection.closed.value
        latencyOfPastConnections = latencyOfPastConnections + connection.latency
        guard !isClosed else { return }
        log.warning("lost the connection to Redis", ["redis": "\(settings.endpoint)", "cause": "\(failure)"])
        enter(.connecting)
    }

    /// A full Redis refuses every write, which must not become a log line for each call.
    private func report(_ refusal: RedisFailure) {
        guard nextReport <= .now else { return }
        nextReport = .now + .seconds(10)
        log.error("Redis refuses commands", ["redis": "\(settings.endpoint)", "cause": "\(refusal)"])
    }

    private func connect() async throws(RedisFailure) -> RedisConnection {
        let descriptor: Int32
        do {
            descriptor = try await loop.dial(settings.endpoint, timeout: settings.timeout)
        } catch {
            throw RedisFailure(error.description)
        }
        let connection = RedisConnection(owning: descriptor, on: loop, timeout: settings.timeout)
        let greetings = handshake.map { PendingReply(command: $0) }
        for greeting in greetings { connection.send(greeting) }
        do {
            for greeting in greetings { _ = try await greeting.value }
        } catch {
            connection.close(because: error.description)
            throw error
        }
        return connection
    }

    private var handshake: [RedisCommand] {
        var commands: [RedisCommand] = []
        if let password = settings.password {
            commands.append(RedisCommand("AUTH").adding(settings.user ?? "default").adding(password))
        }
        if settings.database != 0 { commands.append(RedisCommand("SELECT").adding(Int(settings.database))) }
        // PING fails while Redis loads its data or wants a password.
        return commands + [RedisCommand("PING")]
    }

    private func enter(_ next: State) {
        state = next
        let commands = waiting
        waiting = []
        for pending in commands { route(pending) }
    }

    private func route(_ pending: PendingReply) {
        switch state {
        case .connected(let connection): connection.send(pending)
        case .connecting: waiting.append(pending)
        case .down(let failure): pending.complete(with: .failure(failure))
        }
    }
}
