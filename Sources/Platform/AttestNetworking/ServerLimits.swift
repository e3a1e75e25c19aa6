/// What one loop's peers may take. docs/reference/limits.md lists these.
package struct ServerLimits: Sendable {
    package var connections = 2048
    /// Give or take a tenth, so that connections that came together do not go together.
    package var connectionAge = Duration.seconds(30 * 60)
    package var idleTime = Duration.seconds(5 * 60)
    /// For a peer to greet, to send a request whole, or to take an answer.
    package var peerTimeout = Duration.seconds(10)
    /// Calls that are open at once, and the bytes of their requests and large responses.
    package var streams = 16_384
    package var bufferedBytes = 64 << 20

    package init() {}
}

/// Why the server ended a connection without waiting for its calls. The raw values are a metric's labels.
package enum DropCause: String, CaseIterable, Sendable {
    case overLimit = "over_limit"
    case silent
    case notReading = "not_reading"
    case flood
}
