import AttestNetworking
import AttestSupport

/// One connection of an `HTTPServer`, and the one request that is under way on it.
///
/// Whatever a request's bytes or their pace, it gets an answer before its connection closes. A gateway would take
/// silence for an outage, and serve the request.
///
/// No request is begun while an answer waits to be sent. So a connection holds one answer at most, and a client that
/// sends many requests ahead gets one of them in each turn of the loop.
final class HTTPConnection: SocketDelegate {
    enum Phase {
        case awaitingHead
        case receiving(any HTTPExchange)
        /// The request has been answered early, and the rest of its body is thrown away.
        case discarding
        case working(CallLifetime)
        /// The last answer is on its way, and whatever still arrives is ignored.
        case closing
    }

    /// A client that is cut off while it sends may never see its answer, so a refused body is read up to this size.
    private static let maxDiscardedSize = 16 << 20
    /// A body must bring this much, or its end, within each `peerTimeout`. That is 1 KiB a second.
    private static let leastProgress = 10 * 1024

    let openedAt = Moment.now
    /// Whether the handler has accepted a request from it.
    private(set) var hasCaller = false
    private(set) var phaseBeganAt = Moment.now
    private(set) var phase = Phase.awaitingHead {
        didSet { phaseBeganAt = .now }
    }

    private let server: HTTPServer
    private let socket: Socket
    private let peer: Endpoint?
    private let reader = RequestReader()
    private let maxAge: Duration
    /// What has arrived and cannot be used yet.
    private var unread: ArraySlice<UInt8> = []
    private var framing = RequestFraming()
    private var bodySize = 0
    private var lastProgress = (bodySize: 0, at: Moment.now)
    /// When the sweep first saw a part of the head that is now arriving.
    private var headNoticedAt: Moment?
    private var hasAnswered = false
    /// They are first read for a request, by when the TLS handshake is over.
    private lazy var certificateNames = socket.peerNames

    init(owning descriptor: Int32, server: HTTPServer) {
        self.server = server
        peer = Endpoint(peerOf: descriptor)
        maxAge = server.limits.connectionAge * Double.random(in: 0.9...1.1)
        let tls = server.tls.map { TLSSession($0) }
        socket = Socket(owning: descriptor, on: server.loop, tls: tls, readsWhileBackedUp: false)
        socket.deliver(to: self)
    }

    // MARK: From the socket

    func socketReceived(_ bytes: UnsafeRawBufferPointer) {
        guard unread.isEmpty else {
            unread += bytes
            return readWhatWaits()
        }
        let rest = read(bytes)
        if !rest.isEmpty { keep(Array(rest)[...]) }
    }

    func socketDrained() {
        guard case .awaitingHead = phase, !unread.isEmpty else { return }
        server.loop.execute { self.readWhatWaits() }
    }

    func socketClosed(because cause: String) {
        if case .working(let call) = phase { call.end() }
        phase = .closing
        server.forget(self)
    }

    // MARK: From the server

    func sweep(at now: Moment) {
        let timeout = server.limits.peerTimeout
        if socket.isBackedUp, socket.hasStalled(for: timeout) { return drop(for: .notReading) }
        switch phase {
        case .awaitingHead where isHoldingRequestsBack:
            break
        case .awaitingHead where !unread.isEmpty:
            let noticedAt = headNoticedAt ?? now
            headNoticedAt = noticedAt
            if now - noticedAt >= timeout { timeOut("the headers did not arrive within \(timeout.text)") }
        case .awaitingHead:
            let rested = now - phaseBeganAt
            if !hasAnswered, rested >= timeout { return drop(for: .silent) }
            if server.isDraining || rested >= (hasCaller ? server.limits.idleTime : timeout) { finish() }
        case .receiving where now - lastProgress.at >= timeout:
            timeOut("the body brought less than \(Self.leastProgress) bytes in \(timeout.text)")
        case .discarding where now - lastProgress.at >= timeout || server.isDraining:
            finish()
        case .receiving, .discarding, .working, .closing:
            break
        }
    }

    /// Ends the connection to make room for others. A request whose body is still arriving is answered first.
    func makeRoom() {
        switch phase {
        case .receiving(let exchange):
            server.droppedConnections[.overLimit, default: 0] += 1
            exchange.answerWithoutCapacity { self.sendLast($0) }
        case .awaitingHead, .discarding:
            drop(for: .overLimit)
        case .closing:
            close()
        case .working:
            break
        }
    }

    /// Takes in what has arrived, without waiting for the next turn.
    func readNow() {
        socket.readNow()
    }

    /// For a shutdown that has waited long enough.
    func abandon() {
        guard case .working(let call) = phase else { return }
        call.end()
        sendLast(HTTPResponse(503, error: "the server shut down"))
    }

    func close() {
        socket.close(because: "the server closed the connection")
    }

    // MARK: Reading requests

    /// Returns the bytes that cannot be used yet.
    private func read(_ bytes: UnsafeRawBufferPointer) -> UnsafeRawBufferPointer {
        var input = bytes
        do {
            while try advance(through: &input) {}
        } catch {
            if case .discarding = phase { finish() } else { sendLast(error.response) }
        }
        if case .closing = phase { return UnsafeRawBufferPointer(start: nil, count: 0) }
        return input
    }

    private func readWhatWaits() {
        var waiting: ArraySlice<UInt8> = []
        swap(&waiting, &unread)
        let restSize = waiting.withUnsafeBytes { read($0).count }
        keep(restSize == 0 ? [] : waiting.suffix(restSize))
    }

    /// While requests that were sent ahead wait here, further ones wait in the socket.
    private func keep(_ bytes: ArraySlice<UInt8>) {
        unread = bytes
        socket.isPaused = !unread.isEmpty && isHoldingRequestsBack
    }

    private var isHoldingRequestsBack: Bool {
        switch phase {
        case .working: true
        case .awaitingHead: socket.backlog > 0
        case .receiving, .discarding, .closing: false
        }
    }

    /// Takes one step. Returns false if the next one needs more bytes, or the handler's answer.
    private func advance(through input: inout UnsafeRawBufferPointer) throws(MalformedRequest) -> Bool {
        switch phase {
        case .awaitingHead:
            guard !isHoldingRequestsBack else { return false }
            guard var head = try reader.readHead(from: &input, certificateNames: certificateNames) else { return false }
            head.peer = peer
            try begin(head)
        case .receiving(let exchange) where reader.isAtEndOfRequest:
            start(exchange)
        case .receiving(let exchange):
            guard let piece = try readPieceOfBody(from: &input) else { return false }
            if bodySize <= exchange.maxBodySize { exchange.receive(piece) } else { refuseBody(of: exchange) }
        case .discarding where reader.isAtEndOfRequest:
            awaitNextRequest()
        case .discarding:
            guard try readPieceOfBody(from: &input) != nil else { return false }
            if bodySize > Self.maxDiscardedSize { finish() }
        case .working, .closing:
            return false
        }
        return true
    }

    private func begin(_ head: HTTPHead) throws(MalformedRequest) {
        framing = try RequestFraming(of: head)
        headNoticedAt = nil
        bodySize = 0
        switch server.handler.route(head) {
        case .answer(let response):
            answerEarly(response)
        case .accept(let exchange):
            hasCaller = true
            guard framing.bodySize ?? 0 <= exchange.maxBodySize else { return refuseBody(of: exchange) }
            if framing.waitsToContinue { write(Array("HTTP/1.1 100 Continue\r\n\r\n".utf8)) }
            phase = .receiving(exchange)
            lastProgress = (bodySize, phaseBeganAt)
        }
    }

    private func readPieceOfBody(from input: inout UnsafeRawBufferPointer) throws(MalformedRequest)
        -> UnsafeRawBufferPointer?
    {
        guard let piece = try reader.readPieceOfBody(from: &input) else { return nil }
        bodySize += piece.count
        if bodySize - lastProgress.bodySize >= Self.leastProgress { lastProgress = (bodySize, .now) }
        return piece
    }

    private func awaitNextRequest() {
        framing = RequestFraming()
        phase = .awaitingHead
    }

    // MARK: Answering

    private func start(_ exchange: any HTTPExchange) {
        // HTTP has no deadline of its own.
        let call = CallLifetime(deadline: .now + server.limits.peerTimeout)
        phase = .working(call)
        exchange.answer(for: call) { self.conclude(call, with: $0) }
    }

    private func conclude(_ call: CallLifetime, with response: HTTPResponse) {
        guard case .working(let current) = phase, current === call else { return }
        let now = Moment.now
        server.latency.record(from: phaseBeganAt, to: now)
        guard mayStayOpen(at: now) else { return sendLast(response) }
        send(response, isLast: false)
        awaitNextRequest()
    }

    private func refuseBody(of exchange: any HTTPExchange) {
        answerEarly(exchange.answerToLargerBody)
    }

    private func answerEarly(_ response: HTTPResponse) {
        // A client that waits to continue may or may not send its body now, so what follows cannot be understood.
        let canSkipBody = !framing.waitsToContinue && framing.bodySize ?? bodySize <= Self.maxDiscardedSize
        guard canSkipBody, mayStayOpen(at: .now) else { return sendLast(response) }
        send(response, isLast: false)
        phase = .discarding
        lastProgress = (bodySize, phaseBeganAt)
    }

    private func mayStayOpen(at now: Moment) -> Bool {
        framing.keepsAlive && server.keepsConnections && now - openedAt < maxAge
    }

    private func timeOut(_ problem: String) {
        server.droppedConnections[.silent, default: 0] += 1
        sendLast(HTTPResponse(408, error: problem))
    }

    private func sendLast(_ response: HTTPResponse) {
        send(response, isLast: true)
        finish()
    }

    private func send(_ response: HTTPResponse, isLast: Bool) {
        hasAnswered = true
        server.responsesByStatus[response.status, default: 0] += 1
        write(response.encoded(for: framing, isLast: isLast))
    }

    private func write(_ bytes: [UInt8]) {
        bytes.withUnsafeBytes(socket.write)
    }

    private func finish() {
        phase = .closing
        keep([])
        socket.finish()
    }

    private func drop(for cause: DropCause) {
        server.droppedConnections[cause, default: 0] += 1
        close()
    }
}
