import AttestEncoding
package import AttestNetworking
package import AttestSystem

/// One connection to a gRPC server, for unary calls from one loop.
package final class GRPCChannel {
    private let connection: HTTP2Connection
    private let authority: String
    private let timeout: Duration
    private var headers: [String: HeaderList] = [:]
    private var alarm: Alarm?

    /// `timeout` holds for connecting, and for each call.
    package init(to endpoint: Endpoint, on loop: EventLoop, timeout: Duration) async throws(SystemFailure) {
        connection = HTTP2Connection(owning: try await loop.dial(endpoint, timeout: timeout), on: loop, server: nil)
        authority = endpoint.description
        self.timeout = timeout
        alarm = Alarm(on: loop) { [weak self] in self?.checkForSilence() }
    }

    package func call(_ path: String, _ request: [UInt8]) async throws(Status) -> [UInt8] {
        // The server keeps the deadline. The extra second is for its answer to arrive.
        let call = ClientCall(request, giveUpAt: .now + timeout + .seconds(1))
        guard connection.request(headers(for: path), as: call) else {
            throw Status(.unavailable, connection.closeCause ?? "the server takes no more calls on this connection")
        }
        alarm?.ring(by: call.giveUpAt)
        return try await call.outcome.value.get()
    }

    package func close() {
        connection.close(because: "the channel was closed")
    }

    private func headers(for path: String) -> HeaderList {
        if let known = headers[path] { return known }
        let list = HeaderList([
            (":method", "POST"), (":scheme", "http"), (":path", path), (":authority", authority),
            ("content-type", "application/grpc"), ("te", "trailers"), ("grpc-timeout", "\(timeout.wholeMilliseconds)m"),
        ])
        headers[path] = list
        return list
    }

    private func checkForSilence() {
        guard let first = connection.streams.values.compactMap({ ($0 as? ClientCall)?.giveUpAt }).min() else { return }
        if first <= .now {
            connection.close(because: "no answer within \(timeout.text)")
        } else {
            alarm?.ring(by: first)
        }
    }
}
