import AttestModel
import AttestStore

// How an outage of Redis leaves a flow: as a verdict where the call has one, and otherwise as UNAVAILABLE.

/// Runs a step of a call that has no verdict to put an outage in.
func usingRedis<Value>(_ step: () async throws(StoreUnavailable) -> Value) async throws(CallFailure) -> Value {
    do {
        return try await step()
    } catch {
        throw CallFailure(error)
    }
}

extension Result where Failure == StoreUnavailable {
    /// For a call that has a verdict. An outage stays an outage, so that it can never look like an unknown key.
    func known() throws(Unverified) -> Success {
        try mapError(Unverified.outage).get()
    }

    /// For a call that has no verdict to put an outage in.
    func orUnavailable() throws(CallFailure) -> Success {
        try mapError(CallFailure.init).get()
    }
}

extension CallFailure {
    init(_ outage: StoreUnavailable) {
        self = .unavailable("Redis is unavailable: \(outage)")
    }
}
