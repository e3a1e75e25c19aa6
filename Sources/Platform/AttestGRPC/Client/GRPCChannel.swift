package import AttestNetworking
import AttestSupport

/// Unary calls to a gRPC server from one loop, on one connection at a time. It connects anew when that one has ended.
package final class GRPCChannel {
    /// A call is sent again only if the server has promised that it did nothing with it.
    private static let maxAttempts = 3

    private let server: ServerAddress
    private let loop: EventLoop
    private let timeout: Duration
    /// New calls go to the last connection. The earlier ones may still be finishing their calls.
    private var connections: [HTTP2Connection] = []
    private var isConnecting = false
    private var awaitingConnection: [Promise<SystemFailure?>] = []
    private var isClosed = false
    private var headers: [String: HeaderList] = [:]
    private var alarm: Alarm?

    /// `timeout` holds for each call, and up to ten seconds of it for connecting.
    package init(to server: ServerAddress, on loop: EventLoop, timeout: Duration) async throws(SystemFailure) {
        self.server = server
        self.loop = loop
        self.timeout = timeout
        alarm = Alarm(on: loop) { [weak self] in self?.checkForSilence() }
        if let failure = await connect() { throw failure }
    }

    package func call(_ path: String, _ request: [UInt8]) async throws(Status) -> [UInt8] {
        for _ in 0..<Self.maxAttempts where !isClosed {
            if connections.last?.takesRequests != true, let failure = await connect() {
                throw Status(.unavailable, failure.description)
            }
            let attempt = Promise<Result<[UInt8], Status>?>()
            send(path, request, completion: attempt.fulfill)
            if let outcome = await attempt.value { return try outcome.get() }
        }
        throw Status(.unavailable, connections.last?.closeCause ?? "the server takes no more calls")
    }

    /// As `call`, for a load generator, which cannot spare the time for a task. It gives `completion` one outcome.
    package func start(_ path: String, _ request: [UInt8], completion: @escaping (Result<[UInt8], Status>) -> Void) {
        send(path, request) { [self] outcome in
            if let outcome { return completion(outcome) }
            loop.spawn { [self] in
                do throws(Status) {
                    completion(.success(try await call(path, request)))
                } catch {
                    completion(.failure(error))
                }
            }
        }
    }

    package func close() {
        isClosed = true
        for connection in connections { connection.close(because: "the channel was closed") }
    }

    private func send(_ path: String, _ request: [UInt8], completion: @escaping ClientCall.Completion) {
        // The server keeps the deadline. The extra second is for its answer to arrive.
        let call = ClientCall(request, giveUpAt: .now + timeout + .seconds(1), completion: completion)
        guard let connection = connections.last, connection.takesRequests,
            connection.request(headers(for: path), as: call)
        else { return completion(nil) }
        alarm?.ring(by: call.giveUpAt)
    }

    /// Calls that need a connection at the same time share one attempt.
    private func connect() async -> SystemFailure? {
        if isConnecting {
            let shared = Promise<SystemFailure?>()
            awaitingConnection.append(shared)
            return await shared.value
        }
        isConnecting = true
        var failure: SystemFailure?
        do {
            let descriptor = try await loop.dial(server.endpoint, timeout: min(timeout, .seconds(10)))
            let named = server.certifiedName.map { Endpoint.tcp(host: $0, port: 0) } ?? server.endpoint
            let tls = server.tls.map { TLSSession($0, to: named) }
            connections.removeAll { $0.closeCause != nil }
            connections.append(HTTP2Connection(owning: descriptor, on: loop, tls: tls, server: nil))
            if isClosed { close() }
        } catch {
            failure = error
        }
        isConnecting = false
        for waiter in awaitingConnection { waiter.fulfill(failure) }
        awaitingConnection = []
        return failure
    }

    private func headers(for path: String) -> HeaderList {
        if let known = headers[path] { return known }
        let list = HeaderList(
            [
                (":method", "POST"), (":scheme", server.tls == nil ? "http" : "https"), (":path", path),
                (":authority", server.endpoint.description), ("content-type", "application/grpc"), ("te", "trailers"),
                ("grpc-timeout", "\(timeout.wholeMilliseconds)m"),
            ] + (server.token.map { [("authorization", "Bearer \($0)")] } ?? []))
        headers[path] = list
        return list
    }

    private func checkForSilence() {
        for connection in connections {
            guard let first = connection.streams.values.compactMap({ ($0 as? ClientCall)?.giveUpAt }).min() else {
                continue
            }
            if first <= .now {
                connection.close(because: "no answer within \(timeout.text)")
            } else {
                alarm?.ring(by: first)
            }
        }
    }
}
