package import AttestNetworking
import AttestSystem

/// Serves gRPC on the connections that it is given, all on one loop.
package final class GRPCServer {
    let loop: EventLoop
    /// By path, such as `/grpc.health.v1.Health/Check`.
    let methods: [String: Method]
    /// The bytes of requests that are arriving or being answered.
    let requestBudget: Budget

    private var connections: [ObjectIdentifier: ServerConnection] = [:]
    private var drained: Promise<Void>?

    package init(methods: [String: Method], on loop: EventLoop, maxRequestBytes: Int = 64 << 20) {
        self.methods = methods
        self.loop = loop
        requestBudget = Budget(maxRequestBytes)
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
