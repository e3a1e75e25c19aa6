import AttestNetworking

typealias StreamID = Int32

/// One stream's side of the conversation. Buffers are valid only during the call.
protocol HTTP2Stream: AnyObject {
    func received(header name: UnsafeRawBufferPointer, value: UnsafeRawBufferPointer)
    func receivedAllHeaders()
    func received(data: UnsafeRawBufferPointer)
    /// The peer will send nothing more.
    func receivedEnd()
    func fillBody(_ buffer: UnsafeMutableRawBufferPointer) -> BodyProgress
    /// Called once, when the stream is over for any reason, the end of the connection included.
    func closed(because cause: @autoclosure () -> String)
}

enum BodyProgress {
    /// Nothing to send until `resumeBody`.
    case waiting
    case more(written: Int)
    case last(written: Int, trailers: HeaderList?)
}

/// What a server needs to hear about a connection as a whole.
protocol HTTP2ServerDelegate: AnyObject {
    /// Whether a call on the connection has shown that the peer is no stranger.
    var hasCaller: Bool { get }
    func makeStream(_ id: StreamID) -> any HTTP2Stream
    func receivedPingAnswer()
    func drop(for cause: DropCause)
    func connectionClosed()
}
