package import AttestNetworking
package import AttestSystem

/// Serves gRPC on the connections that it is given, all on one loop.
package final class GRPCServer {
    final class Route {
        let method: Method
        var latency = LatencyHistogram()

        init(_ method: Method) {
            self.method = method
        }
    }

    let loop: EventLoop
    /// By path, such as `/grpc.health.v1.Health/Check`.
    let routes: [String: Route]
    /// The bytes of requests that are arriving or being answered.
    package let requestBudget: Budget
    /// The calls that were still unanswered at their deadline.
    package internal(set) var expiredCalls: UInt64 = 0

    private var connections: [ObjectIdentifier: ServerConnection] = [:]
    private var drained: Promise<Void>?

    package init(methods: [String: Method], on loop: EventLoop, maxRequestBytes: Int = 64 << 20) {
        routes = methods.mapValues(Route.init)
        self.loop = loop
        requestBudget = Budget(maxRequestBytes)
    }

    /// Those of the unary methods, by path.
    package var latencies: [String: LatencyHistogram] {
        routes.compactMapValues { if case .unary = $0.method { $0.latency } else { nil } }
    }

    package func serve(owning descriptor: Int32) {
        let connection = ServerConnection(owning: descriptor, server: self)
        connections[ObjectIdentifier(connection)] = connection
        if drained != nil { connection.drain() }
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
        if connections.isEmpty { drained?.fulfill(()) }
    }
}
