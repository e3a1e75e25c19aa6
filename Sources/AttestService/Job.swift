import AttestNetworking

/// Work for the pool. Between `submit` and `finish` it belongs to the pool, and the loop leaves it alone.
protocol Job: AnyObject, Sendable {
    var weight: JobWeight { get }
    var call: CallLifetime { get }
    /// Runs on a worker, unless the call is over by then. It may not wait for anything.
    func perform()
    /// Runs on the loop afterwards, in either case.
    func finish()
}

enum JobWeight {
    /// An assertion.
    case light
    /// An attestation, which costs some thirty times more.
    case heavy
}

/// A job that a task waits for.
// Sendable because a job belongs to one thread at a time, and changes hands under a lock.
final class AwaitedJob<Value>: Job, @unchecked Sendable {
    let weight: JobWeight
    let call: CallLifetime
    let outcome = Promise<Result<Value, Unverified>>()

    private let work: () throws(Unverified) -> Value
    private var result = Result<Value, Unverified>.failure(.abandoned)

    init(_ weight: JobWeight, for call: CallLifetime, _ work: @escaping () throws(Unverified) -> Value) {
        self.weight = weight
        self.call = call
        self.work = work
    }

    func perform() {
        result = Result(catching: work)
    }

    /// Nothing should be spent for a caller who has gone.
    func finish() {
        outcome.fulfill(call.isOver ? .failure(.abandoned) : result)
    }
}
