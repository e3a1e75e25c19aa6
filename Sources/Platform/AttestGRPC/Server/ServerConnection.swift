import AttestNetworking

/// One client's connection: its calls' deadlines, its limits, and its part in a shutdown.
final class ServerConnection: HTTP2ServerDelegate {
    /// How long a client has to answer the ping that follows the notice of a shutdown.
    private static let pingTimeout = Duration.milliseconds(500)

    let server: GRPCServer
    let peer: Endpoint?
    private(set) var http2: HTTP2Connection?
    let openedAt = Moment.now
    /// Whether the gate, if there is one, has authorized a call from it.
    var hasCaller = false
    /// It is first read for a call, by when the TLS handshake is over.
    private(set) lazy var certificateNames = http2?.socket.peerNames ?? []
    private let maxAge: Duration
    private var lastBusyAt = Moment.now
    private var hasHadCalls = false
    private var isDraining = false
    private var deadlineAlarm: Alarm?
    private var shutdownAlarm: Alarm?

    init(owning descriptor: Int32, server: GRPCServer) {
        self.server = server
        peer = Endpoint(peerOf: descriptor)
        maxAge = server.limits.connectionAge * Double.random(in: 0.9...1.1)
        http2 = HTTP2Connection(
            owning: descriptor, on: server.loop, tls: server.tls.map { TLSSession($0) }, server: self)
        deadlineAlarm = Alarm(on: server.loop) { self.expireCalls() }
    }

    func makeStream(_ id: StreamID) -> any HTTP2Stream {
        hasHadCalls = true
        return ServerCall(id, on: self)
    }

    func watch(_ deadline: Moment) {
        deadlineAlarm?.ring(by: deadline)
    }

    func sweep(at now: Moment) {
        guard let http2 else { return }
        let limits = server.limits
        http2.allowance.earnByTime()
        if hasHadCalls || !http2.streams.isEmpty {
            lastBusyAt = now
            hasHadCalls = false
        }
        if !http2.hasHeardPeer, now - openedAt >= limits.peerTimeout { return drop(for: .silent) }
        if http2.socket.isBackedUp, http2.socket.hasStalled(for: limits.peerTimeout) { return drop(for: .notReading) }
        for call in calls { call.sweep() }
        if now - openedAt >= maxAge || now - lastBusyAt >= limits.idleTime { drain() }
    }

    func drop(for cause: DropCause) {
        guard let http2 else { return }
        server.droppedConnections[cause, default: 0] += 1
        http2.close(because: "the client was dropped")
    }

    /// RFC 9113, 6.8: a first GOAWAY warns, and the second, a round trip later, names the last stream.
    func drain() {
        guard !isDraining else { return }
        isDraining = true
        http2?.announceShutdown()
        shutdownAlarm = Alarm(on: server.loop) { self.receivedPingAnswer() }
        shutdownAlarm?.ring(by: .now + Self.pingTimeout)
    }

    func receivedPingAnswer() {
        guard shutdownAlarm != nil else { return }
        shutdownAlarm = nil
        http2?.refuseNewStreams()
        // A stream such as a health watch never ends by itself.
        for call in calls where call.isStreaming {
            call.finish(Status(.unavailable, "the server is ending the connection"))
        }
    }

    func connectionClosed() {
        http2 = nil
        deadlineAlarm = nil
        shutdownAlarm = nil
        server.forget(self)
    }

    private var calls: [ServerCall] {
        http2?.streams.values.compactMap { $0 as? ServerCall } ?? []
    }

    private func expireCalls() {
        let now = Moment.now
        for call in calls {
            guard let deadline = call.lifetime?.deadline else { continue }
            // The slack lets calls that expire together share one pass over the streams.
            if deadline <= now { call.expire() } else { watch(max(deadline, now + .milliseconds(5))) }
        }
    }
}
