import AttestCrypto
import AttestModel
import AttestNetworking

/// A worker's check of a token that the server has not seen.
// Sendable because a job belongs to one thread at a time, and changes hands under a lock.
final class TokenJob: Job, @unchecked Sendable {
    typealias Outcome = Result<CheckedToken, Unverified>

    let weight = JobWeight.light
    let call: CallLifetime
    /// If no worker has begun it by then, it ends as overloaded.
    var startBy: Moment?

    private let token: [UInt8]
    private let subject: Subject
    private let app: AppRules
    private let authority: TokenAuthority
    private let completion: (Outcome) -> Void
    /// It is set only while the worker checks the signature.
    private var pending: PendingToken?
    private var outcome = Outcome.failure(.abandoned)

    init(
        _ token: [UInt8], of subject: Subject, in app: AppRules, under authority: TokenAuthority,
        for call: CallLifetime,
        then completion: @escaping (Outcome) -> Void
    ) {
        self.token = token
        self.subject = subject
        self.app = app
        self.authority = authority
        self.call = call
        self.completion = completion
    }

    func begin() -> SignatureCheck? {
        do throws(Unverified) {
            if let startBy, startBy < .now { throw .overloaded }
            pending = try authority.beginChecking(token)
        } catch {
            outcome = .failure(error)
        }
        return pending?.signature
    }

    func resume() {
        guard let checked = pending.take() else { return }
        outcome = Result { () throws(Unverified) in try authority.finishChecking(checked, of: subject, in: app)
        }
    }

    func finish() {
        completion(call.isOver ? .failure(.abandoned) : outcome)
    }
}
