package import AttestNetworking
import AttestSupport

package struct HTTPRequest: Sendable {
    package let method: String
    package let path: String
    package let authorization: String?
    package var body: [UInt8]

    package init(method: String, path: String, authorization: String?, body: [UInt8]) {
        self.method = method
        self.path = path
        self.authorization = authorization
        self.body = body
    }
}

/// Small requests and plain-text replies, one at a time, on a thread of its own. So making a reply may block.
package final class SimpleHTTPServer {
    private struct Handler: HTTPHandler {
        let answer: @Sendable (HTTPRequest) -> HTTPReply

        func route(_ head: HTTPHead) -> HTTPRouting {
            .accept(WholeRequest(head, answer: answer))
        }
    }

    package private(set) var endpoint: Endpoint
    private let loop = EventLoop(label: "attestd.http")
    private var running: (listener: Listener, server: HTTPServer)?

    package init(at wanted: Endpoint, answer: @escaping @Sendable (HTTPRequest) -> HTTPReply) throws(SystemFailure) {
        endpoint = wanted
        var limits = ServerLimits()
        limits.connections = 64
        limits.idleTime = limits.peerTimeout
        try loop.blockingRun { [self, loop] () throws(SystemFailure) in
            let server = HTTPServer(handler: Handler(answer: answer), on: loop, limits: limits)
            let listener = try Listener(at: wanted, on: loop, log: .silent, onAccept: server.serve)
            endpoint = listener.endpoint
            running = (listener, server)
        }
    }

    deinit {
        stop()
        loop.stop()
    }

    /// Returns once no reply is being made.
    package func stop() {
        guard let (listener, server) = running.take() else { return }
        loop.blockingRun {
            listener.close()
            await server.drain(within: .zero)
        }
    }
}

/// Gathers a request for a handler that wants all of it at once.
private final class WholeRequest: HTTPExchange {
    /// No page has a longer path, and a long `String` can be slow to compare.
    private static let maxTextSize = 128

    let maxBodySize = 64 * 1024
    private var request: HTTPRequest
    private let makeReply: (HTTPRequest) -> HTTPReply

    init(_ head: HTTPHead, answer: @escaping (HTTPRequest) -> HTTPReply) {
        var authorization: String?
        head.forEachHeader { name, value in
            if name.equalsIgnoringCase("authorization") { authorization = String(decoding: value, as: UTF8.self) }
        }
        request = HTTPRequest(
            method: String(decoding: head.method.prefix(Self.maxTextSize), as: UTF8.self),
            path: String(decoding: head.path.prefix(Self.maxTextSize), as: UTF8.self), authorization: authorization,
            body: [])
        makeReply = answer
    }

    func receive(_ piece: UnsafeRawBufferPointer) {
        request.body += piece
    }

    func answer(for call: CallLifetime, completion: @escaping (HTTPResponse) -> Void) {
        let reply = makeReply(request)
        let type = ("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        completion(HTTPResponse(reply.status, headers: [type], body: reply.body))
    }

    func answerWithoutCapacity(completion: @escaping (HTTPResponse) -> Void) {
        completion(HTTPResponse(503, error: "the server has too many connections"))
    }
}
