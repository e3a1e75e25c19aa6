import AttestCrypto
import AttestSupport
import CAttestVector

/// The keys that have signed lately, each with the offset already added. Threads can share one.
///
/// Checking a key and adding the offset takes half of a lane's preparation, and gives the same result every time.
final class OffsetKeys: Sendable {
    /// It just fills a table that `Dictionary` allocates, of 16 MiB.
    private static let capacity = 98_000

    private let keys = Locked([Digest: attest_vector_key]())

    /// `make` gives nil for a point that is not on the curve.
    func key(for point: [UInt8], orMake make: () -> attest_vector_key?) -> attest_vector_key? {
        var hasher = SHA256Hasher()
        hasher.add(point)
        let name = hasher.digest()
        if let known = keys.withLock({ $0[name] }) { return known }
        guard let key = make() else { return nil }
        keys.withLock { keys in
            if keys.count == Self.capacity { keys.removeAll(keepingCapacity: true) }
            keys[name] = key
        }
        return key
    }
}
