import CAttestHTTP2
import Glibc

// nghttp2's C callbacks, which find the connection through the session's user data.
extension HTTP2Connection {
    private typealias RateLimitSetter = @convention(c) (OpaquePointer?, _ burst: UInt64, _ perSecond: UInt64) -> Void

    private static let lateFrameBurst: UInt64 = 100_000
    private static let lateFramesPerSecond: UInt64 = 50_000

    /// It is looked up at run time, because the library may be newer than the headers that attestd was built with.
    private static let setGlitchRateLimit = dlsym(nil, "nghttp2_option_set_glitch_rate_limit").map {
        unsafeBitCast($0, to: RateLimitSetter.self)
    }

    func makeSession(asServer: Bool) -> OpaquePointer? {
        var callbacks: OpaquePointer?
        var options: OpaquePointer?
        guard nghttp2_session_callbacks_new(&callbacks) == 0, nghttp2_option_new(&options) == 0 else {
            fatalError("out of memory")
        }
        defer {
            nghttp2_session_callbacks_del(callbacks)
            nghttp2_option_del(options)
        }
        setReceiveCallbacks(callbacks)
        setCloseCallbacks(callbacks)
        nghttp2_option_set_no_closed_streams(options, 1)
        // The default allows 33 resets a second, which honest clients pass when deadlines expire under load.
        nghttp2_option_set_stream_reset_rate_limit(options, Self.lateFrameBurst, Self.lateFramesPerSecond)
        // Versions 1.67 and 1.68 count DATA on a stream that we have ended as a glitch, and allow few of those. But a
        // client cannot know of an early refusal until it arrives, and its request is on its way by then.
        Self.setGlitchRateLimit?(options, Self.lateFrameBurst, Self.lateFramesPerSecond)

        var session: OpaquePointer?
        let create = asServer ? nghttp2_session_server_new2 : nghttp2_session_client_new2
        let result = create(&session, callbacks, Unmanaged.passUnretained(self).toOpaque(), options)
        guard result == 0 else { fatalError("out of memory") }
        return session
    }

    static var bodyProvider: nghttp2_data_provider {
        nghttp2_data_provider(source: nghttp2_data_source()) { session, id, buffer, capacity, flags, _, owner in
            switch connection(owner)?.streams[id]?.fillBody(
                UnsafeMutableRawBufferPointer(start: buffer, count: capacity))
            {
            case nil:
                return Int(NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE.rawValue)
            case .waiting:
                return Int(NGHTTP2_ERR_DEFERRED.rawValue)
            case .more(let written):
                return written
            case .last(let written, let trailers):
                flags?.pointee |= NGHTTP2_DATA_FLAG_EOF.rawValue
                if let trailers {
                    flags?.pointee |= NGHTTP2_DATA_FLAG_NO_END_STREAM.rawValue
                    nghttp2_submit_trailer(session, id, trailers.fields, trailers.fields.count)
                }
                return written
            }
        }
    }
}

private func connection(_ owner: UnsafeMutableRawPointer?) -> HTTP2Connection? {
    owner.map { Unmanaged<HTTP2Connection>.fromOpaque($0).takeUnretainedValue() }
}

private func setReceiveCallbacks(_ callbacks: OpaquePointer?) {
    nghttp2_session_callbacks_set_on_begin_frame_callback(callbacks) { _, head, owner in
        guard let head = head?.pointee, let connection = connection(owner) else { return 0 }
        let isWork = head.is(NGHTTP2_HEADERS) || (head.is(NGHTTP2_DATA) && head.length > 0)
        return connection.beginFrame(carryingWork: isWork) ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE.rawValue
    }
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks) { _, frame, owner in
        if let headers = frame?.pointee.headers {
            connection(owner)?.beginHeaders(on: headers.hd.stream_id, opening: headers.cat == NGHTTP2_HCAT_REQUEST)
        }
        return 0
    }
    nghttp2_session_callbacks_set_on_header_callback(callbacks) {
        _, _, name, nameSize, value, valueSize, _, owner in
        connection(owner)?.headerTarget?.received(
            header: UnsafeRawBufferPointer(start: name, count: nameSize),
            value: UnsafeRawBufferPointer(start: value, count: valueSize))
        return 0
    }
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks) { _, _, id, data, size, owner in
        connection(owner)?.streams[id]?.received(data: UnsafeRawBufferPointer(start: data, count: size))
        return 0
    }
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks) { _, frame, owner in
        guard let head = frame?.pointee.hd, let connection = connection(owner) else { return 0 }
        if head.is(NGHTTP2_HEADERS) { connection.endHeaders() }
        if head.endsStream { connection.streams[head.stream_id]?.receivedEnd() }
        if head.is(NGHTTP2_PING), head.has(NGHTTP2_FLAG_ACK) { connection.server?.receivedPingAnswer() }
        return 0
    }
}

private func setCloseCallbacks(_ callbacks: OpaquePointer?) {
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks) { session, frame, owner in
        // After an early answer, the client is told to stop sending. Any sooner, and it would lose the answer.
        if let head = frame?.pointee.hd, head.endsStream,
            nghttp2_session_get_stream_remote_close(session, head.stream_id) == 0, connection(owner)?.server != nil
        {
            nghttp2_submit_rst_stream(session, 0, head.stream_id, NGHTTP2_NO_ERROR.rawValue)
        }
        return 0
    }
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks) { _, id, code, owner in
        let stream = connection(owner)?.removeStream(id)
        if code == NGHTTP2_REFUSED_STREAM.rawValue { (stream as? ClientCall)?.wasNeverServed = true }
        stream?.closed(
            because: "the stream ended with \(String(cString: nghttp2_http2_strerror(code)))")
        return 0
    }
}

extension nghttp2_frame_hd {
    fileprivate func `is`(_ kind: nghttp2_frame_type) -> Bool {
        UInt32(type) == kind.rawValue
    }

    fileprivate func has(_ flag: nghttp2_flag) -> Bool {
        UInt32(flags) & flag.rawValue != 0
    }

    fileprivate var endsStream: Bool {
        (self.is(NGHTTP2_HEADERS) || self.is(NGHTTP2_DATA)) && has(NGHTTP2_FLAG_END_STREAM)
    }
}
