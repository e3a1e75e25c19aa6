import AttestNetworking
import AttestSupport

/// Carries out one call's state machine on its stream. The call gets exactly one status, whatever ends it first.
final class ServerCall: HTTP2Stream, ResponseStream {
    /// Responses that may wait for a client that does not read them.
    private static let maxUnsentBytes = 256 * 1024
    /// A client that makes room for this much of a response is slow, and has not stopped reading.
    private static let leastProgress = 8 * 1024

    private let id: StreamID
    let connection: ServerConnection
    private var head = RequestHead()
    private var state = CallState()
    private var route: GRPCServer.Route?
    private var handler: (any StreamHandler)?
    private var outgoing = OutgoingMessages()
    private var trailers: HeaderList?
    private var isBodyPaused = false
    /// Set while a unary handler has the request.
    private var invokedAt: Moment?
    /// Set once the call's headers have passed.
    private var lease: PoolLease?
    /// Set if the server has no room for the request.
    private var skimmer: (any RequestSkimmer)?
    private var sweepsWaited = 0
    private(set) var principal: (any Principal)?
    private(set) var lifetime: CallLifetime?

    init(_ id: StreamID, on connection: ServerConnection) {
        self.id = id
        self.connection = connection
    }

    var isStreaming: Bool {
        handler != nil
    }

    // MARK: From the client

    func received(header name: UnsafeRawBufferPointer, value: UnsafeRawBufferPointer) {
        if state.isAwaitingHeaders { head.add(name, value) }
    }

    func receivedAllHeaders() {
        guard state.isAwaitingHeaders else { return }
        if let refusal = head.refusal { return finish(refusal.status, httpStatus: refusal.httpStatus) }
        let entry: CallEntry
        do {
            entry = try CallEntry(of: head, on: connection)
        } catch {
            return finish(error)
        }
        route = entry.route
        principal = entry.principal
        lease = entry.lease
        let deadline = head.timeout.map { Moment.now + $0 }
        lifetime = CallLifetime(deadline: deadline)
        if let deadline { connection.watch(deadline) }
        if case .streaming(let makeHandler) = entry.route.method { handler = makeHandler(self) }
        state.routed(isUnary: handler == nil)
        if lease == nil { startSkimming() }
    }

    func received(data: UnsafeRawBufferPointer) {
        guard !state.isFinished else { return }
        do {
            if skimmer == nil { try lease?.holdRequestBytes(data.count) }
        } catch {
            guard route?.canSkim == true else { return finish(error) }
            startSkimming()
        }
        var rest = data
        while !rest.isEmpty { perform(state.received(&rest)) }
    }

    func receivedEnd() {
        perform(state.receivedEnd())
    }

    func closed(because cause: @autoclosure () -> String) {
        let ending = state.finish()
        if ending != nil { wrapUp() }
        outgoing = OutgoingMessages()
        lease?.releaseResponses()
        lease?.releaseStream()
    }

    /// Ends a call whose client has kept it waiting too long. A streaming one may rest between its messages.
    func sweep() {
        let isWaiting = state.isAwaitingHeaders || state.isMidRequest || state.isFinished || outgoing.count > 0
        sweepsWaited = isWaiting ? sweepsWaited + 1 : 0
        guard sweepsWaited > GRPCServer.sweepsInPeerTimeout else { return }
        sweepsWaited = 0
        if state.isAwaitingHeaders {
            // Nothing else can pass until the headers end.
            connection.drop(for: .silent)
        } else if state.isFinished || outgoing.count > 0 {
            connection.http2?.reset(id)
        } else {
            finish(
                Status(
                    .deadlineExceeded, "the request did not arrive within \(connection.server.limits.peerTimeout.text)")
            )
        }
    }

    private func perform(_ action: CallState.Action) {
        switch action {
        case .none: break
        case .invoke(let request): invoke(with: request)
        case .deliver(let message):
            lease?.releaseRequestBytes(atMost: message.count + MessageDeframer.prefixSize)
            handler?.received(message)
        case .deliverEnd: handler?.receivedEnd()
        case .fail(let status): finish(status)
        }
    }

    private func invoke(with request: [UInt8]) {
        guard case .unary(let unary, _) = route?.method, let lifetime else { return }
        invokedAt = .now
        let call = UnaryCall(call: self, lifetime: lifetime)
        if let skimmer { skimmer.answer(call) } else { unary(request, call) }
    }

    private func startSkimming() {
        skimmer = route?.makeSkimmer()
        if let skimmer { state.divertRequest(to: skimmer) }
        lease?.releaseRequestBytes()
    }

    // MARK: To the client

    func send(_ message: [UInt8]) {
        guard outgoing.count <= Self.maxUnsentBytes else {
            return finish(Status(.resourceExhausted, "the client does not read its responses"))
        }
        do {
            // A method that is answered even without room has small responses, and none of them may be refused.
            if !state.isFinished, route?.canSkim != true { try lease?.holdResponse(ofSize: message.count) }
        } catch {
            return finish(error)
        }
        guard let needsHeaders = state.willSendMessage() else { return }
        outgoing.append(message)
        if needsHeaders { connection.http2?.respond(on: id, .responseHead, withBody: true) }
        resumeBody()
    }

    func finish(_ status: Status) {
        finish(status, httpStatus: 200)
    }

    func answered(_ status: Status) {
        if let start = invokedAt.take() { route?.latency.record(from: start, to: .now) }
        lease?.releaseRequestBytes()
        finish(status)
    }

    /// Ends the call at its deadline. An answer that the client has not made room for by then is dropped.
    func expire() {
        if outgoing.count > 0 { connection.http2?.reset(id) }
        finish(Status(.deadlineExceeded, "the deadline passed"))
    }

    func fillBody(_ buffer: UnsafeMutableRawBufferPointer) -> BodyProgress {
        let written = outgoing.move(into: buffer)
        if written >= Self.leastProgress { sweepsWaited = 0 }
        if outgoing.count == 0 { lease?.releaseResponses() }
        if let trailers, outgoing.count == 0 { return .last(written: written, trailers: trailers) }
        isBodyPaused = written == 0
        return isBodyPaused ? .waiting : .more(written: written)
    }

    private func finish(_ status: Status, httpStatus: Int) {
        if status.code == .deadlineExceeded, !state.isFinished, !isStreaming { connection.server.expiredCalls += 1 }
        switch state.finish() {
        case nil:
            return
        case .headersOnly:
            if status.isCallersMistake { connection.server.routes[head.path]?.mistakes += 1 }
            connection.http2?.respond(
                on: id, connection.server.wholeResponse(status, httpStatus: httpStatus), withBody: false)
        case .trailers:
            trailers = .trailers(status)
            resumeBody()
        }
        wrapUp()
    }

    private func resumeBody() {
        guard isBodyPaused else { return }
        isBodyPaused = false
        connection.http2?.resumeBody(on: id)
    }

    private func wrapUp() {
        lifetime?.end()
        // A handler holds the request even after the client has cancelled, so the bytes count until it answers.
        if invokedAt == nil { lease?.releaseRequestBytes() }
        handler.take()?.ended()
    }
}
