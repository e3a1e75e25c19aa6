package import AttestNetworking

/// The room that some of a server's calls share: a number of streams, and bytes for their messages.
package final class CallPool {
    package let streams: Budget
    package let bytes: Budget

    init(streams: Int, bytes: Int) {
        self.streams = Budget(streams)
        self.bytes = Budget(bytes)
    }
}

/// One call's stream in a pool, and the bytes that the call has drawn. All of it goes back by the time the call's
/// stream has closed and its handler has answered.
struct PoolLease {
    /// Larger messages may not take the last quarter of the pool, which keeps room for proofs.
    private static let smallMessageSize = 8 * 1024
    /// A small response may report a spent proof, so it is never refused. The number of streams bounds those.
    private static let uncountedResponseSize = 1024
    private static let noRoom = Status(.unavailable, "the server is holding too many bytes; try again")

    private let pool: CallPool
    private var requestBytes = 0
    private var responseBytes = 0

    init(in pool: CallPool) throws(Status) {
        guard pool.streams.take() else { throw Status(.unavailable, "the server has too many calls open; try again") }
        self.pool = pool
    }

    mutating func holdRequestBytes(_ count: Int) throws(Status) {
        try draw(count, forMessageOf: requestBytes + count)
        requestBytes += count
    }

    mutating func holdResponse(ofSize size: Int) throws(Status) {
        guard size > Self.uncountedResponseSize else { return }
        try draw(size, forMessageOf: size)
        responseBytes += size
    }

    mutating func releaseRequestBytes(atMost limit: Int = .max) {
        let count = min(requestBytes, limit)
        requestBytes -= count
        pool.bytes.giveBack(count)
    }

    mutating func releaseResponses() {
        pool.bytes.giveBack(responseBytes)
        responseBytes = 0
    }

    /// Call this once, when the stream closes.
    func releaseStream() {
        pool.streams.giveBack()
    }

    private func draw(_ count: Int, forMessageOf size: Int) throws(Status) {
        let reserve = size > Self.smallMessageSize ? pool.bytes.limit / 4 : 0
        guard pool.bytes.take(count, leaving: reserve) else { throw Self.noRoom }
    }
}
