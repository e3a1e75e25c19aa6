import AttestModel
import AttestNetworking
import AttestSystem

/// How long the oldest job may have waited for a worker before new calls of its kind are refused.
package struct Patience: Sendable {
    /// So few calls are never refused for a wait, which then comes from a pause of the process and not from load.
    static let fewCalls = 32

    package var usual: Duration
    /// It holds once more than `shortBeyond` calls are in progress, so a burst of that size is taken in.
    package var short: Duration
    package var shortBeyond: Int

    package init(usual: Duration, short: Duration, shortBeyond: Int) {
        self.usual = usual
        self.short = short
        self.shortBeyond = shortBeyond
    }

    /// A caller is also refused if the wait would use up the time that it has left, so that it can try elsewhere.
    func isExhausted(by wait: Duration, callsInProgress: Int, timeLeft: Duration?) -> Bool {
        let limit = callsInProgress >= shortBeyond ? short : usual
        return wait > min(limit, timeLeft ?? limit)
    }
}

// Every front comes through here, so all of them shed alike. A refusal is made at once, and has spent nothing.
extension AppAttestService {
    /// Takes a place for a call that needs a worker. It must be given back to `attestations` or `otherCalls`.
    func admit(_ weight: JobWeight, for call: CallContext) throws(CallFailure) {
        let budget = weight == .heavy ? attestations : otherCalls
        if budget.inUse > Patience.fewCalls, let oldest = apps.pool.oldestWaiting(weight) {
            let patience = weight == .heavy ? limits.patienceOfAttestations : limits.patienceOfOtherCalls
            let now = Moment.now
            let timeLeft = call.lifetime.deadline.map { $0 - now }
            if patience.isExhausted(by: now - oldest, callsInProgress: budget.inUse, timeLeft: timeLeft) {
                refusalsForWaiting += 1
                throw .overloaded
            }
        }
        try budget.admit()
    }
}

extension Budget {
    /// Takes a place for a call, which must give it back when it ends.
    func admit() throws(CallFailure) {
        guard take() else { throw .overloaded }
    }
}

extension CallFailure {
    fileprivate static let overloaded = CallFailure.unavailable("the server is overloaded; try again")
}
