import AttestNetworking

/// A command on its way. Sending several before waiting for any puts them in one round trip.
package final class PendingReply {
    let command: RedisCommand
    var sendsScriptSource = false
    /// Whether a refusal is expected at times, and so is neither logged nor counted.
    var mayBeRefused = false
    var sentAt: Moment?
    /// Whether ASKING must go first, because the command follows a Cluster's ASK redirect.
    var isAsking = false
    var redirects = 0
    var redirectDeadline: Moment?
    package internal(set) var answeredBy: RedisPeer?

    private var result: Result<RedisReply, RedisFailure>?
    private var waiter: (() -> Void)?

    init(command: RedisCommand) {
        self.command = command
    }

    func complete(with result: consuming Result<RedisReply, RedisFailure>) {
        self.result = result
        waiter.take()?()
    }

    package var isSettled: Bool {
        result != nil
    }

    /// Calls `action` once there is a reply or a failure, which may be at once.
    package func whenSettled(_ action: @escaping () -> Void) {
        if result == nil { waiter = action } else { action() }
    }

    /// The reply as it stands.
    package func reply() throws(RedisFailure) -> RedisReply {
        guard let result else { throw RedisFailure("no answer yet") }
        return try result.get()
    }

    package func settled() async {
        await withUnsafeContinuation { continuation in whenSettled { continuation.resume() } }
    }

    package var value: RedisReply {
        get async throws(RedisFailure) {
            await settled()
            return try reply()
        }
    }
}
