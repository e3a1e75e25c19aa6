import AttestCrypto
import AttestNetworking

/// Work for the pool. Between `submit` and `finish` it belongs to the pool, and the loop leaves it alone.
protocol Job: AnyObject, Sendable {
    var weight: JobWeight { get }
    var call: CallLifetime { get }
    /// Runs on a worker, unless the call is over by then. It may not wait for anything.
    /// It can return a signature, which the worker checks together with those of other jobs.
    func begin() -> SignatureCheck?
    /// Runs on the same worker, once the signature that `begin` returned has been checked.
    func resume()
    /// Runs on the loop afterwards, in every case.
    func finish()
}

enum JobWeight {
    /// An assertion or a token.
    case light
    /// An attestation, which costs some thirty times more.
    case heavy
}

/// A job that runs one closure on a worker, and gives the result to another on the loop.
// Sendable because a job belongs to one thread at a time, and changes hands under a lock.
final class ClosureJob<Value>: Job, @unchecked Sendable {
    typealias Outcome = Result<Value, Unverified>

    let weight: JobWeight
    let call: CallLifetime

    private let work: () throws(Unverified) -> Value
    private let completion: (Outcome) -> Void
    private var outcome = Outcome.failure(.abandoned)

    init(
        _ weight: JobWeight, for call: CallLifetime, then completion: @escaping (Outcome) -> Void,
        work: @escaping @Sendable () throws(Unverified) -> Value
    ) {
        self.weight = weight
        self.call = call
        self.completion = completion
        self.work = work
    }

    func begin() -> SignatureCheck? {
        outcome = Result(catching: work)
        return nil
    }

    func resume() {}

    /// Nothing should be spent for a caller who has gone.
    func finish() {
        completion(call.isOver ? .failure(.abandoned) : outcome)
    }
}
