import AttestCrypto
import AttestNetworking

/// The jobs that a worker has begun, whose signatures it checks in one go.
struct JobBatch {
    private let checker: SignatureChecker
    private var signatures: [SignatureCheck] = []
    /// The job of each signature.
    private var waiting: [any Job] = []

    init(for checker: SignatureChecker) {
        self.checker = checker
    }

    var isFull: Bool {
        signatures.count == checker.batchSize
    }

    mutating func begin(_ job: any Job) {
        guard !job.call.isOver, let signature = job.begin() else { return }
        signatures.append(signature)
        waiting.append(job)
    }

    /// Checks the signatures and resumes their jobs. The batch is empty afterwards.
    mutating func complete() {
        guard !signatures.isEmpty else { return }
        checker.run(signatures)
        for job in waiting { job.resume() }
        signatures.removeAll(keepingCapacity: true)
        waiting.removeAll(keepingCapacity: true)
    }
}
