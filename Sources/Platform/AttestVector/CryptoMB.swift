package import AttestCrypto
import AttestSupport
import CAttestVector

/// Intel's crypto_mb, where the build has it and the processor can run it.
package enum CryptoMB {
    package enum Absence: String, Error {
        case notLinked = "this build has no crypto_mb"
        case unsuitableProcessor = "the processor has no AVX-512 IFMA"
    }

    /// The library's routine. Give it the self-test before relying on it.
    package static func routine() throws(Absence) -> VectorRoutine {
        guard attest_vector_is_linked() else { throw .notLinked }
        guard attest_vector_suits_processor() else { throw .unsuitableProcessor }
        let offset = KeyOffset()
        // A new preparer would allocate its numbers again for each batch.
        let sparePreparers = Locked([LanePreparer]())
        return VectorRoutine { batch in
            let preparer = sparePreparers.withLock { $0.popLast() } ?? LanePreparer(offset)
            defer { sparePreparers.withLock { $0.append(preparer) } }
            return verify(batch, with: preparer)
        }
    }

    private static func verify(_ batch: [SignatureCheck], with preparer: LanePreparer) -> UInt8 {
        var lanes = [attest_vector_lane](repeating: attest_vector_lane(), count: VectorRoutine.width)
        var used: UInt8 = 0
        for (index, check) in batch.enumerated() {
            guard let lane = preparer.lane(for: check) else { continue }
            lanes[index] = lane
            used |= 1 << index
        }
        return attest_vector_verify(lanes, used)
    }
}
