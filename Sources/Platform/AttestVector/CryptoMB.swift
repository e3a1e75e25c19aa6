package import AttestCrypto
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
        return VectorRoutine { batch in verify(batch, under: offset) }
    }

    private static func verify(_ batch: [SignatureCheck], under offset: KeyOffset) -> UInt8 {
        let preparer = LanePreparer(offset)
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
