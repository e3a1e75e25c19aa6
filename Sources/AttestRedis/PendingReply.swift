import AttestNetworking
import AttestSystem

/// A command on its way. Sending several before awaiting any puts them in one round trip.
package final class PendingReply {
    let command: RedisCommand
    var sendsScriptSource = false
    var deadline: Moment?
    let outcome = Promise<Result<RedisReply, RedisFailure>>()

    init(command: RedisCommand) {
        self.command = command
    }

    package var value: RedisReply {
        get async throws(RedisFailure) {
            try await outcome.value.get()
        }
    }
}
