package import AttestNetworking

/// Serves HTTP/1.1 on the connections that it is given, all on one loop. A request that waits holds no thread.
package final class HTTPServer {
    /// A gateway that is refused a connection takes the server for dead. So a burst may bring this many times the
    /// limit, and the connections that are over it close after one answer.
    package static let connectionsInABurst = 2

    private static let sweepsInPeerTimeout = 10
    /// In a drain, a request that is already on its way over an idle connection has this long to arrive.
    private static let drainGrace = Duration.milliseconds(250)

    let loop: EventLoop
    let limits: ServerLimits
    /// A change of either applies to what comes afterwards.
    package var handler: any HTTPHandler
    package var tls: TLSContext?
    /// From a caller's last byte to its answer.
    package internal(set) var latency = LatencyHistogram()
    package internal(set) var responsesByStatus: [Int: UInt64] = [:]
    package internal(set) var droppedConnections: [DropCause: UInt64] = [:]

    private var connections: [ObjectIdentifier: HTTPConnection] = [:]
    private var sweeper: Alarm?
    private var drained: Promise<Void>?

    /// It lives until it has been drained.
    package init(handler: any HTTPHandler, on loop: EventLoop, limits: ServerLimits) {
        self.handler = handler
        self.loop = loop
        self.limits = limits
        sweeper = Alarm(on: loop) { self.sweep() }
    }

    package var connectionCount: Int {
        connections.count
    }

    var isDraining: Bool {
        drained != nil
    }

    /// Whether a connection may stay open after its answer.
    var keepsConnections: Bool {
        !isDraining && connections.count <= limits.connections
    }

    private var sweepInterval: Duration {
        limits.peerTimeout / Self.sweepsInPeerTimeout
    }

    package func serve(owning descriptor: Int32) {
        if connections.count >= Self.connectionsInABurst * limits.connections { makeRoomAtOnce() }
        let connection = HTTPConnection(owning: descriptor, server: self)
        connections[ObjectIdentifier(connection)] = connection
        sweeper?.ring(by: .now + sweepInterval)
    }

    /// Lets the requests in flight finish, and closes whatever is still open after `limit`.
    package func drain(within limit: Duration) async {
        let done = Promise<Void>()
        drained = done
        if !connections.isEmpty {
            sweeper?.ring(by: .now + Self.drainGrace)
            await loop.sleep(for: limit, orUntil: done)
        }
        for connection in connections.values { connection.abandon() }
        // The last answers go out at the end of this turn.
        await loop.finishTurn()
        for connection in connections.values { connection.close() }
        sweeper = nil
    }

    func forget(_ connection: HTTPConnection) {
        connections[ObjectIdentifier(connection)] = nil
        if connections.isEmpty { drained?.fulfill(()) }
    }

    private func sweep() {
        let now = Moment.now
        for connection in connections.values { connection.sweep(at: now) }
        let open = connections.values.filter { !$0.isClosing }
        if open.count > limits.connections {
            let stale = open.filter { now - $0.phaseBeganAt >= sweepInterval }
            end(open.count - limits.connections, of: stale)
        }
        if !connections.isEmpty { sweeper?.ring(by: now + sweepInterval) }
    }

    /// It ends many, so that a flood of connections does not cause a search for each of them.
    private func makeRoomAtOnce() {
        // The request of a new connection may be waiting unread, and then shows that the peer is no stranger.
        for connection in connections.values where !connection.hasCaller { connection.readNow() }
        end(max(1, limits.connections / 4), of: Array(connections.values))
    }

    private func end(_ count: Int, of candidates: [HTTPConnection]) {
        var ranked: [(rank: Int, since: Moment, connection: HTTPConnection)] = []
        for connection in candidates {
            if let rank = connection.rankForClosing { ranked.append((rank, connection.phaseBeganAt, connection)) }
        }
        ranked.sort { ($0.rank, $0.since) < ($1.rank, $1.since) }
        for entry in ranked.prefix(count) { entry.connection.makeRoom() }
    }
}

extension HTTPConnection {
    fileprivate var isClosing: Bool {
        if case .closing = phase { true } else { false }
    }

    /// The lowest rank is the first to make room. A connection whose request is being decided has none.
    fileprivate var rankForClosing: Int? {
        switch phase {
        case .closing, .discarding: 0
        case .awaitingHead: hasCaller ? 3 : 1
        case .receiving: 2
        case .working: nil
        }
    }
}
