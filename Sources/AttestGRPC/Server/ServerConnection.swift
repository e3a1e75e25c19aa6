import AttestNetworking
import AttestSystem

/// One client's connection: its calls' deadlines, and its part in a shutdown.
final class ServerConnection: HTTP2ServerDelegate {
    /// How long a client has to answer the ping that follows the notice of a shutdown.
    private static let pingPatience = Duration.milliseconds(500)

    let server: GRPCServer
    let peer: Endpoint?
    private(set) var http2: HTTP2Connection?
    private var deadlineAlarm: Alarm?
    private var shutdownAlarm: Alarm?

    init(owning descriptor: Int32, server: GRPCServer) {
        self.server = server
        peer = Endpoint(peerOf: descriptor)
        http2 = HTTP2Connection(owning: descriptor, on: server.loop, server: self)
        deadlineAlarm = Alarm(on: server.loop) { self.expireCalls() }
    }

    func makeStream(_ id: StreamID) -> any HTTP2Stream {
        ServerCall(id, on: self)
    }

    func watch(_ deadline: Moment) {
        deadlineAlarm?.ring(by: deadline)
    }

    /// RFC 9113, 6.8: a first GOAWAY warns, and the second, a round trip later, names the last stream.
    func drain() {
        http2?.announceShutdown()
        shutdownAlarm = Alarm(on: server.loop) { self.receivedPingAnswer() }
        shutdownAlarm?.ring(by: .now + Self.pingPatience)
    }

    func receivedPingAnswer() {
        guard shutdownAlarm.take() != nil else { return }
        http2?.refuseNewStreams()
        // A stream such as a health watch never ends by itself.
        for call in calls where call.isStreaming { call.finish(Status(.unavailable, "the server is shutting down")) }
    }

    func connectionClosed() {
        (http2, deadlineAlarm, shutdownAlarm) = (nil, nil, nil)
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
