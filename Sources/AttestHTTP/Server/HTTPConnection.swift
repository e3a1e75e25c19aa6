import AttestNetworking
import AttestSystem
import CAttestHTTP
import Glibc

/// One connection of an `HTTPServer`, and the one request that is under way on it.
final class HTTPConnection {
    private enum Phase {
        case idle
        case receiving(HTTPRouting)
        /// With libmicrohttpd's connection, once that has been suspended.
        case working(CallLifetime, suspended: OpaquePointer?)
        case answered(HTTPResponse)
        case sending
    }

    private static let maxBodySize = 4 << 20
    /// A client that is cut off while it sends may never see the answer, so a refused body is read up to this size.
    private static let maxDiscardedSize = 4 * maxBodySize
    private static let tooLarge = HTTPResponse(413, error: "the body is larger than \(maxBodySize) bytes")
    private static let overloaded = HTTPResponse(503, error: "the server is overloaded; try again")

    let server: HTTPServer
    let descriptor: Int32
    let openedAt = Moment.now
    private(set) var hasCaller = false
    private(set) var isClosing = false

    private let bridge: TLSBridge?
    private let maxAge: Duration
    private var phase = Phase.idle {
        didSet { phaseBeganAt = .now }
    }
    private var phaseBeganAt = Moment.now
    private var body: [UInt8] = []
    private var receivedSize = 0
    private var heldBytes = 0
    private var hasAnswered = false

    init(owning socket: Int32, server: HTTPServer) throws(SystemFailure) {
        self.server = server
        maxAge = server.limits.connectionAge * Double.random(in: 0.9...1.1)
        bridge = try server.tls.map { (context) throws(SystemFailure) in
            try TLSBridge(owning: socket, context: context, on: server.loop)
        }
        descriptor = bridge?.plainDescriptor ?? socket
    }

    /// libmicrohttpd calls this for the head, for each piece of the body, at the body's end, and after a suspension.
    func advance(
        with piece: UnsafeRawBufferPointer, method: UnsafePointer<CChar>, path: UnsafePointer<CChar>,
        on handle: OpaquePointer
    ) -> MHD_Result {
        switch phase {
        case .idle:
            let head = HTTPHead(
                method: String(cString: method), path: String(cString: path),
                certificateNames: bridge?.peerNames ?? [], connection: handle)
            begin(head)
        case .receiving(let routing) where !piece.isEmpty:
            receive(piece, for: routing)
            return attest_http_go_on(receivedSize <= Self.maxDiscardedSize)
        case .receiving(.answer(let response)):
            phase = .answered(response)
        case .receiving(.accept(let work)):
            start(work, on: handle)
        case .working, .answered, .sending:
            break
        }
        guard case .answered(let response) = phase else { return attest_http_go_on(true) }
        phase = .sending
        hasAnswered = true
        server.responsesByStatus[response.status, default: 0] += 1
        return response.send(on: handle, isLast: server.isDraining || phaseBeganAt - openedAt >= maxAge)
    }

    /// The answer has gone out, or the connection has broken.
    func endRequest(hasFailed: Bool) {
        if hasFailed, case .sending = phase { reportLackOfRoom() }
        phase = .idle
        receivedSize = 0
        releaseBody()
    }

    func sweep(at now: Moment) {
        let waited = now - phaseBeganAt
        let isLate = waited >= server.limits.peerTimeout
        switch phase {
        case .idle where !hasAnswered && isLate, .receiving where isLate:
            drop(for: .silent)
        case .sending where isLate:
            drop(for: .notReading)
        case .idle:
            let isStale = hasCaller ? waited >= server.limits.idleTime : isLate
            if isStale || server.isDraining { close() }
        default:
            break
        }
    }

    func drop(for cause: DropCause) {
        guard !isClosing else { return }
        server.droppedConnections[cause, default: 0] += 1
        bridge?.cut()
        close()
    }

    /// libmicrohttpd cannot stop while a connection is suspended.
    func abandon() {
        guard case .working(let lifetime, _) = phase else { return }
        lifetime.end()
        finish(lifetime, with: HTTPResponse(503, error: "the server shut down"))
    }

    /// The descriptor is libmicrohttpd's, which closes it when it sees this.
    private func close() {
        isClosing = true
        shutdown(descriptor, Int32(SHUT_RDWR))
    }

    /// When a request's headers leave no room for the head of the answer, libmicrohttpd closes the connection in
    /// silence. A gateway could take that for an outage and serve the request. If the answer failed for its only other
    /// cause, a broken connection, then this reaches nobody.
    private func reportLackOfRoom() {
        let answer = "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
        send(descriptor, answer, answer.utf8.count, Int32(MSG_NOSIGNAL))
    }

    private func begin(_ head: HTTPHead) {
        var routing = server.handler.route(head)
        let declaredSize = head.header("Content-Length").flatMap { Int($0) } ?? 0
        if case .accept = routing {
            hasCaller = true
            if declaredSize > Self.maxBodySize { routing = .answer(Self.tooLarge) }
        }
        if case .answer(let response) = routing, declaredSize > Self.maxDiscardedSize || head.header("Expect") != nil {
            phase = .answered(response)
        } else {
            phase = .receiving(routing)
        }
    }

    private func receive(_ piece: UnsafeRawBufferPointer, for routing: HTTPRouting) {
        receivedSize += piece.count
        guard case .accept = routing else { return }
        guard receivedSize <= Self.maxBodySize else { return refuse(with: Self.tooLarge) }
        guard server.bufferedBytes.take(piece.count) else { return refuse(with: Self.overloaded) }
        heldBytes += piece.count
        body += piece
    }

    private func refuse(with response: HTTPResponse) {
        phase = .receiving(.answer(response))
        releaseBody()
    }

    private func releaseBody() {
        server.bufferedBytes.giveBack(heldBytes)
        heldBytes = 0
        body = []
    }

    private func start(_ work: HTTPRouting.Work, on handle: OpaquePointer) {
        // HTTP has no deadline, and a suspended connection does not show that its client has gone.
        let lifetime = CallLifetime(deadline: .now + server.limits.peerTimeout)
        phase = .working(lifetime, suspended: nil)
        work(body, lifetime) { self.finish(lifetime, with: $0) }
        guard case .working = phase else { return }
        phase = .working(lifetime, suspended: handle)
        MHD_suspend_connection(handle)
    }

    private func finish(_ lifetime: CallLifetime, with response: HTTPResponse) {
        guard case .working(let current, let suspended) = phase, current === lifetime else { return }
        server.latency.record(from: phaseBeganAt, to: .now)
        phase = .answered(response)
        guard let suspended else { return }
        MHD_resume_connection(suspended)
        server.runSoon()
    }
}
