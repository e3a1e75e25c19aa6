import AttestNetworking
import AttestSupport

/// A connection to one server, which it keeps up by itself.
final class RedisLink {
    private enum State {
        /// Nothing has failed yet, or the connection has only just been lost, so commands wait for one timeout at most.
        case connecting
        case connected(RedisConnection)
        /// Commands fail at once, while attempts go on in the background.
        case down(RedisFailure)
    }

    private static let longestPause = Duration.milliseconds(250)

    private let endpoint: Endpoint
    private let client: RedisClient
    private var state = State.connecting
    private var waiting: [PendingReply] = []
    /// Set while commands wait. Connecting takes several steps, which together may outlast the timeout.
    private var waitingAlarm: Alarm?
    private var isClosed = false
    private var hasConnected = false

    init(to endpoint: Endpoint, for client: RedisClient) {
        self.endpoint = endpoint
        self.client = client
        client.loop.spawn { await self.stayConnected() }
    }

    var isConnected: Bool {
        if case .connected(let connection) = state { connection.isOpen } else { false }
    }

    /// Nil without an open connection.
    var peer: RedisPeer? {
        if case .connected(let connection) = state, connection.isOpen { connection.peer } else { nil }
    }

    /// Why the last attempt to connect failed, if it did.
    private var outage: RedisFailure? {
        if case .down(let failure) = state { failure } else { nil }
    }

    func send(_ pending: PendingReply) {
        switch state {
        case .connected(let connection): connection.send(pending)
        case .connecting: hold(pending)
        case .down(let failure): pending.complete(with: .failure(failure))
        }
    }

    func close(because cause: String) {
        isClosed = true
        if case .connected(let connection) = state { connection.close(because: cause) }
        enter(.down(RedisFailure(cause)))
    }

    private func hold(_ pending: PendingReply) {
        waiting.append(pending)
        guard waitingAlarm == nil else { return }
        let timeout = client.settings.timeout
        waitingAlarm = Alarm(on: client.loop) {
            self.enter(.down(RedisFailure("no connection within \(timeout.text)")))
        }
        waitingAlarm?.ring(by: .now + timeout)
    }

    private func stayConnected() async {
        var pause = Duration.zero
        while !isClosed {
            do {
                let connection = try await RedisConnection.open(
                    to: endpoint, announcedName: client.router?.hostName(of: endpoint), client.settings, on: client.loop
                )
                try await connection.checkServesAsPrimary(under: client.settings)
                guard !isClosed else { return connection.close(because: "the client was closed") }
                let began = Moment.now
                await serve(connection)
                if Moment.now - began > .seconds(1) { pause = .zero }
            } catch {
                // The caller reports a lone server's failure at start, which may only be that it is still loading.
                if hasConnected || client.settings.layout != .single, !isClosed, error != outage {
                    client.log.error("Redis is unavailable", ["redis": "\(endpoint)", "cause": "\(error)"])
                }
                enter(.down(error))
            }
            if pause > .zero { await client.loop.sleep(for: pause * Double.random(in: 0.5...1)) }
            pause = min(Self.longestPause, pause * 2 + .milliseconds(10))
        }
    }

    private func serve(_ connection: RedisConnection) async {
        client.log.info("connected to Redis", ["redis": "\(endpoint)"])
        connection.client = client
        hasConnected = true
        enter(.connected(connection))
        client.whenConnected?()
        let failure = await connection.closed.value
        guard !isClosed else { return }
        client.log.warning("lost the connection to Redis", ["redis": "\(endpoint)", "cause": "\(failure)"])
        enter(.connecting)
    }

    private func enter(_ next: State) {
        state = next
        waitingAlarm = nil
        let commands = waiting
        waiting = []
        for pending in commands { send(pending) }
    }
}

/// The links to one primary.
final class RedisNode {
    let endpoint: Endpoint
    private let link: RedisLink
    /// WAIT holds up all that is behind it on its connection, so the writes that need one have their own.
    private let durableLink: RedisLink?

    init(at endpoint: Endpoint, for client: RedisClient) {
        self.endpoint = endpoint
        link = RedisLink(to: endpoint, for: client)
        durableLink = client.settings.minReplicas > 0 ? RedisLink(to: endpoint, for: client) : nil
    }

    var isConnected: Bool {
        link.isConnected && durableLink?.isConnected != false
    }

    var peers: [RedisPeer] {
        [link.peer, durableLink?.peer].compactMap { $0 }
    }

    func send(_ pending: PendingReply) {
        if let durableLink, pending.command.isDurable { durableLink.send(pending) } else { link.send(pending) }
    }

    func close(because cause: String) {
        link.close(because: cause)
        durableLink?.close(because: cause)
    }
}
