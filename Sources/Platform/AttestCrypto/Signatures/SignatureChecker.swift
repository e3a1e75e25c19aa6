import AttestSupport

/// The code that checks a signature. The raw values are labels in the log and the metrics.
package enum SignaturePath: String, CaseIterable, Sendable {
    case vector
    case openSSL = "openssl"
}

/// Checks signatures in batches, each on the path that costs least, and counts them. Threads can share one.
///
/// Every signature is checked exactly once. A refusal gets no second opinion, so a forgery costs no more than an
/// honest signature.
package final class SignatureChecker: Sendable {
    /// A vector call costs the same for one signature as for eight, and as much as two and a half in OpenSSL.
    private static let fewestForVector = 3

    private let vector: VectorRoutine?
    private let counts = Locked((vector: UInt64(0), openSSL: UInt64(0)))

    /// Without a routine, OpenSSL checks everything.
    package init(vector: VectorRoutine?) {
        self.vector = vector
    }

    /// The most signatures that `run` takes at once.
    package var batchSize: Int {
        vector == nil ? 1 : VectorRoutine.width
    }

    /// How many signatures each path has checked.
    package var totals: [SignaturePath: UInt64] {
        counts.withLock { [.vector: $0.vector, .openSSL: $0.openSSL] }
    }

    package func run(_ batch: [SignatureCheck]) {
        precondition(batch.count <= batchSize)
        if let vector, batch.count >= Self.fewestForVector {
            vector.run(batch)
            counts.withLock { $0.vector += UInt64(batch.count) }
        } else {
            for check in batch { check.runWithOpenSSL() }
            counts.withLock { $0.openSSL += UInt64(batch.count) }
        }
    }
}
