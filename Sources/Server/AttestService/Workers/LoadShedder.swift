import AttestModel
package import AttestNetworking

/// How long the oldest job may have waited for a worker before new calls of its kind are shed.
package struct WaitLimit: Sendable {
    package var usual: Duration
    /// It holds once more than `shortBeyond` calls are in progress, so a burst of that size is taken in.
    package var short: Duration
    package var shortBeyond: Int

    /// A call is also shed if the wait would use up the time that it has left, so that its caller can try elsewhere.
    func isExceeded(by wait: Duration, callsInProgress: Int, timeLeft: Duration?) -> Bool {
        let limit = callsInProgress >= shortBeyond ? short : usual
        return wait > min(limit, timeLeft ?? limit)
    }
}

/// Lets one lane's calls in, or sheds them at once, before they have spent anything. Every front comes through here.
package final class LoadShedder {
    /// How many calls may be in progress. These bound the worker pool's queues and Redis's pipeline too.
    package struct Limits: Sendable {
        package var attestations = 512
        package var otherCalls = 2048
        package var waitOfAttestations = WaitLimit(usual: .seconds(2), short: .milliseconds(200), shortBeyond: 128)
        package var waitOfOtherCalls = WaitLimit(usual: .milliseconds(500), short: .milliseconds(50), shortBeyond: 1024)

        package init() {}
    }

    /// A lane with up to 32 calls sheds none for their wait, because that then comes from a pause and not from load.
    private static let fewCalls = 32
    /// The shipped gateways wait for two seconds or more.
    private static let longestWaitOfACheck = Duration.seconds(1)

    package let attestations: Budget
    package let otherCalls: Budget
    /// The calls that were shed because they would have waited too long for a worker.
    package private(set) var refusalsForWaiting: UInt64 = 0
    private let limits: Limits
    private let pool: WorkerPool

    init(_ limits: Limits, pool: WorkerPool) {
        self.limits = limits
        self.pool = pool
        attestations = Budget(limits.attestations)
        otherCalls = Budget(limits.otherCalls)
    }

    /// For a call that needs no worker.
    func permit() throws(CallFailure) -> Permit {
        try otherCalls.permit()
    }

    /// For a call that will give the workers a job of this weight.
    func permit(_ weight: JobWeight, for call: CallLifetime) throws(CallFailure) -> Permit {
        let budget = weight == .heavy ? attestations : otherCalls
        if budget.inUse > Self.fewCalls, let oldest = pool.oldestWaiting(weight) {
            let limit = weight == .heavy ? limits.waitOfAttestations : limits.waitOfOtherCalls
            let now = Moment.now
            let timeLeft = call.deadline.map { $0 - now }
            if limit.isExceeded(by: now - oldest, callsInProgress: budget.inUse, timeLeft: timeLeft) {
                refusalsForWaiting += 1
                throw .overloaded
            }
        }
        return try budget.permit()
    }

    /// When a worker must have begun a `Check` for its verdict to reach a gateway in time. A permit looks only at
    /// the wait so far, and this bounds the wait that is still to come.
    func latestStart(ofCheck call: CallLifetime) -> Moment? {
        guard otherCalls.inUse > Self.fewCalls else { return nil }
        let now = Moment.now
        let halfOfTimeLeft = call.deadline.map { ($0 - now) / 2 } ?? Self.longestWaitOfACheck
        return now + min(Self.longestWaitOfACheck, halfOfTimeLeft)
    }
}

extension Budget {
    func permit() throws(CallFailure) -> Permit {
        guard let permit = Permit(from: self) else { throw .overloaded }
        return permit
    }
}
