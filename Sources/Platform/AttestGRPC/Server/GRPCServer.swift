package import AttestNetworking

/// Serves gRPC on the connections that it is given, all on one loop.
package final class GRPCServer {
    final class Route {
        let method: Method
        let service: String
        /// Whether anyone may call it, whatever the gate says.
        let isOpen: Bool
        var latency = LatencyHistogram()
        var mistakes: UInt64 = 0

        init(_ method: Method, path: String, openServices: [String]) {
            self.method = method
            service = String(path.dropFirst().prefix { $0 != "/" })
            isOpen = openServices.contains(service)
        }

        var canSkim: Bool {
            if case .unary(_, .some) = method { true } else { false }
        }

        func makeSkimmer() -> (any RequestSkimmer)? {
            if case .unary(_, let make?) = method { make() } else { nil }
        }
    }

    /// Peers are judged by how many sweeps they have kept the server waiting, so that a call reads no clock for it.
    static let sweepsInPeerTimeout = 10

    let loop: EventLoop
    /// By path, such as `/grpc.health.v1.Health/Check`.
    let routes: [String: Route]
    let limits: ServerLimits
    package let pool: CallPool
    /// The open methods have a pool of their own, so that strangers can take no room from callers.
    let openPool: CallPool
    /// Without a gate, anyone may call.
    package var gate: (any Gate)?
    /// A change applies to the connections that come afterwards.
    package var tls: TLSContext?
    /// The calls that were still unanswered at their deadline.
    package internal(set) var expiredCalls: UInt64 = 0
    package internal(set) var turnedAwayCalls: UInt64 = 0
    package internal(set) var droppedConnections: [DropCause: UInt64] = [:]

    private var connections: [ObjectIdentifier: ServerConnection] = [:]
    private var drained: Promise<Void>?
    private var sweeper: Alarm?
    private var lastRefusal: (status: Status, httpStatus: Int, headers: HeaderList)?

    package init(
        methods: [String: Method], openServices: [String] = [], on loop: EventLoop,
        limits: ServerLimits = ServerLimits()
    ) {
        routes = Dictionary(uniqueKeysWithValues: methods.map { ($0, Route($1, path: $0, openServices: openServices)) })
        self.loop = loop
        self.limits = limits
        pool = CallPool(streams: limits.streams, bytes: limits.bufferedBytes)
        openPool = CallPool(streams: limits.streams / 4, bytes: limits.bufferedBytes / 8)
    }

    /// The latencies of the unary methods, by path.
    package var latencies: [String: LatencyHistogram] {
        routes.compactMapValues { if case .unary = $0.method { $0.latency } else { nil } }
    }

    /// How many calls of a method have failed by their caller's mistake.
    package func mistakes(inCallsOf path: String) -> UInt64 {
        routes[path]?.mistakes ?? 0
    }

    package var connectionCount: Int {
        connections.count
    }

    package func serve(owning descriptor: Int32) {
        let connection = ServerConnection(owning: descriptor, server: self)
        connections[ObjectIdentifier(connection)] = connection
        if drained != nil { connection.drain() }
        if connections.count > limits.connections {
            // Close the oldest connection that has not authenticated. If there is no other, that is the new one.
            connections.values.filter { !$0.hasCaller }.min { $0.openedAt < $1.openedAt }?.drop(for: .overLimit)
        }
        if sweeper == nil, !connections.isEmpty { sweeper = Alarm(on: loop) { self.sweep() } }
        sweeper?.ring(by: .now + limits.peerTimeout / Self.sweepsInPeerTimeout)
    }

    /// Lets the calls in flight finish, and closes whatever is still open after `limit`.
    package func drain(within limit: Duration) async {
        let done = Promise<Void>()
        drained = done
        guard !connections.isEmpty else { return }
        for connection in connections.values { connection.drain() }
        let alarm = Alarm(on: loop) { [self] in
            for connection in connections.values { connection.http2?.close(because: "the server shut down") }
        }
        alarm.ring(by: .now + limit)
        await done.value
        alarm.cancel()
    }

    func forget(_ connection: ServerConnection) {
        connections[ObjectIdentifier(connection)] = nil
        guard connections.isEmpty else { return }
        sweeper = nil
        drained?.fulfill(())
    }

    /// An overloaded server gives the same refusal over and over, so the last one's headers are kept for reuse.
    func wholeResponse(_ status: Status, httpStatus: Int) -> HeaderList {
        if let lastRefusal, lastRefusal.httpStatus == httpStatus, lastRefusal.status == status {
            return lastRefusal.headers
        }
        let headers = HeaderList.wholeResponse(status, httpStatus: httpStatus)
        lastRefusal = (status, httpStatus, headers)
        return headers
    }

    private func sweep() {
        let now = Moment.now
        for connection in connections.values { connection.sweep(at: now) }
        sweeper?.ring(by: now + limits.peerTimeout / Self.sweepsInPeerTimeout)
    }
}
