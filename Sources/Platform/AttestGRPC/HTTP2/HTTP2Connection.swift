import AttestNetworking
import CAttestHTTP2

/// An nghttp2 session on a socket, for either side. nghttp2 does the framing, HPACK and flow control.
final class HTTP2Connection: SocketDelegate {
    /// What the peer is told.
    static let maxStreams: UInt32 = 512
    /// What nghttp2 is told. A client cannot know of the limit until the server's settings arrive, and nghttp2 would
    /// reset the streams past it. A gateway takes such a reset for an outage, so those calls must get an answer.
    private static let toleratedStreams: UInt32 = 65_536
    /// As HTTP/2 counts it: names, values, and 32 bytes for each field.
    static let maxHeaderListSize = 16 * 1024
    private static let streamWindow: UInt32 = 1 << 20
    private static let connectionWindow: Int32 = 8 << 20
    /// Past this backlog, frames stay in the session, where they are bounded by the number of streams.
    private static let maxBacklog = 64 * 1024

    /// A peer is not reading if more than this many frames wait for each stream that it may have.
    private static let maxQueuedFramesOfAStream: UInt32 = 4
    /// A frame of this size makes the peer send window updates.
    private static let largeFrameSize = 1024
    /// `NGHTTP2_ERR_TOO_MANY_CONTINUATIONS`, which has a name only in later versions of nghttp2.
    private static let tooManyContinuations: Int32 = -905

    let socket: Socket
    private let loop: EventLoop
    private var session: OpaquePointer?
    private var isSendDue = false
    private var isHeldBack = false
    private var hasSentSettings = false

    private(set) var streams: [StreamID: any HTTP2Stream] = [:]
    /// The stream whose headers are arriving. No other frame may come between them.
    private(set) var headerTarget: (any HTTP2Stream)?
    private(set) var server: (any HTTP2ServerDelegate)?
    private(set) var closeCause: String?
    private(set) var hasHeardPeer = false
    var allowance = FrameAllowance()

    /// With a `server`, this is the server's side.
    init(owning descriptor: Int32, on loop: EventLoop, tls: TLSSession?, server: (any HTTP2ServerDelegate)?) {
        socket = Socket(owning: descriptor, on: loop, tls: tls, readsWhileBackedUp: server == nil)
        self.loop = loop
        self.server = server
        session = makeSession(asServer: server != nil)
        let settings = [
            (NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, server == nil ? Self.maxStreams : Self.toleratedStreams),
            (NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, Self.streamWindow),
            (NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, UInt32(Self.maxHeaderListSize)),
        ].map { nghttp2_settings_entry(settings_id: Int32($0.rawValue), value: $1) }
        nghttp2_submit_settings(session, 0, settings, settings.count)
        nghttp2_session_set_local_window_size(session, 0, 0, Self.connectionWindow)
        socket.deliver(to: self)
        sendSoon()
    }

    deinit {
        nghttp2_session_del(session)
    }

    var takesRequests: Bool {
        closeCause == nil && nghttp2_session_check_request_allowed(session) != 0
    }

    var hasTooManyStreams: Bool {
        streams.count > Self.maxStreams
    }

    /// Returns false if the connection can take no more requests.
    func request(_ headers: HeaderList, as stream: any HTTP2Stream) -> Bool {
        guard closeCause == nil else { return false }
        var body = Self.bodyProvider
        let id = nghttp2_submit_request(session, nil, headers.fields, headers.fields.count, &body, nil)
        guard id > 0 else { return false }
        streams[id] = stream
        sendSoon()
        return true
    }

    func respond(on id: StreamID, _ headers: HeaderList, withBody: Bool) {
        withUnsafePointer(to: Self.bodyProvider) { body in
            _ = nghttp2_submit_response(session, id, headers.fields, headers.fields.count, withBody ? body : nil)
        }
        sendSoon()
    }

    func resumeBody(on id: StreamID) {
        nghttp2_session_resume_data(session, id)
        sendSoon()
    }

    func reset(_ id: StreamID) {
        nghttp2_submit_rst_stream(session, 0, id, NGHTTP2_CANCEL.rawValue)
        sendSoon()
    }

    /// Asks the peer to start no more streams, and pings it. Those that are already on their way are still served.
    func announceShutdown() {
        nghttp2_submit_shutdown_notice(session)
        nghttp2_submit_ping(session, 0, nil)
        sendSoon()
    }

    /// Refuses all further streams. The connection ends after the open ones.
    func refuseNewStreams() {
        nghttp2_submit_goaway(session, 0, nghttp2_session_get_last_proc_stream_id(session), 0, nil, 0)
        sendSoon()
    }

    func close(because cause: String) {
        socket.close(because: cause)
    }

    // MARK: From nghttp2's callbacks

    /// Returns false if the peer is flooding the server with frames that carry no work.
    func beginFrame(carryingWork: Bool) -> Bool {
        hasHeardPeer = true
        if carryingWork {
            allowance.earnByWork()
            return true
        }
        guard server != nil else { return true }
        return allowance.spend()
    }

    func beginHeaders(on id: StreamID, opening: Bool) {
        if opening, let server { streams[id] = server.makeStream(id) }
        headerTarget = streams[id]
    }

    func endHeaders() {
        headerTarget.take()?.receivedAllHeaders()
    }

    func removeStream(_ id: StreamID) -> (any HTTP2Stream)? {
        streams.removeValue(forKey: id)
    }

    // MARK: From the socket

    func socketReceived(_ bytes: UnsafeRawBufferPointer) {
        let result = nghttp2_session_mem_recv(
            session, bytes.baseAddress?.assumingMemoryBound(to: UInt8.self), bytes.count)
        guard result < 0 else { return sendSoon() }
        let floods = [NGHTTP2_ERR_FLOODED.rawValue, NGHTTP2_ERR_CALLBACK_FAILURE.rawValue, Self.tooManyContinuations]
        if floods.contains(Int32(result)) { server?.drop(for: .flood) }
        close(because: Self.describe(result))
    }

    func socketDrained() {
        if isHeldBack { sendSoon() }
    }

    func socketClosed(because cause: String) {
        // A server that wants TLS hangs up on a plain greeting.
        let cause = server == nil && !hasHeardPeer ? "\(cause), before any HTTP/2; check the TLS options" : cause
        closeCause = cause
        let open = streams.values
        streams = [:]
        headerTarget = nil
        for stream in open { stream.closed(because: cause) }
        server.take()?.connectionClosed()
    }

    private func sendSoon() {
        guard !isSendDue else { return }
        isSendDue = true
        loop.atEndOfTurn {
            self.isSendDue = false
            self.sendFrames()
        }
    }

    private func sendFrames() {
        guard closeCause == nil else { return }
        while true {
            isHeldBack = socket.backlog >= Self.maxBacklog
            if isHeldBack, nghttp2_session_get_outbound_queue_size(session) > maxQueuedFrames {
                server?.drop(for: .notReading)
            }
            guard !isHeldBack else { return }
            var frame: UnsafePointer<UInt8>?
            let count = nghttp2_session_mem_send(session, &frame)
            guard count >= 0 else { return close(because: Self.describe(count)) }
            guard count > 0 else { break }
            if count > Self.largeFrameSize { allowance.earnByWork() }
            write(UnsafeRawBufferPointer(start: frame, count: count))
        }
        if nghttp2_session_want_read(session) == 0, nghttp2_session_want_write(session) == 0 { socket.finish() }
    }

    private var maxQueuedFrames: UInt32 {
        Self.maxQueuedFramesOfAStream * (server?.hasCaller == true ? Self.toleratedStreams : Self.maxStreams)
    }

    /// A server's first frame has its settings, of which the first is the limit on streams (RFC 9113, 3.4 and 6.5.1).
    private func write(_ frame: UnsafeRawBufferPointer) {
        guard server != nil, !hasSentSettings else { return socket.write(frame) }
        hasSentSettings = true
        let firstValue = 11..<15
        var settings = Array(frame)
        settings.replaceSubrange(firstValue, with: withUnsafeBytes(of: Self.maxStreams.bigEndian, Array.init))
        settings.withUnsafeBytes(socket.write)
    }

    private static func describe(_ code: Int) -> String {
        "HTTP/2 failed: \(String(cString: nghttp2_strerror(Int32(code))))"
    }
}
