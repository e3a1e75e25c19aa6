import AttestSystem

/// A command on its way. Sending several before awaiting any puts them in one round trip.
package final class PendingReply {
    let command: RedisCommand
    var sendsScriptSource = false
    var sentAt: Moment?

    private var result: Result<RedisReply, RedisFailure>?
    private var waiter: UnsafeContinuation<Void, Never>?

    init(command: RedisCommand) {
        self.command = command
    }

    func complete(with result: consuming Result<RedisReply, RedisFailure>) {
        self.result = result
        waiter.take()?.resume()
    }

    package var value: RedisReply {
        get async throws(RedisFailure) {
            while true {
                if let result { return try result.get() }
                await withUnsafeContinuation { waiter = $0 }
            }
        }
    }
}
