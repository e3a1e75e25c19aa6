import AttestNetworking

/// A command on its way. Sending several before awaiting any puts them in one round trip.
package struct PendingReply {
    let command: RedisCommand
    var sendsScriptSource = false
    let outcome = Promise<Result<RedisReply, RedisFailure>>()

    package var result: Result<RedisReply, RedisFailure> {
        get async { await outcome.value }
    }

    package var value: RedisReply {
        get async throws(RedisFailure) {
            try await result.get()
        }
    }
}
