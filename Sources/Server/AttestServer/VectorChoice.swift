import AttestCrypto
import AttestNetworking
import AttestVector

/// Chooses, at a server's start, how it checks the signatures of assertions and tokens.
///
/// Returns nil if OpenSSL must check them all, and logs why.
func chooseVectorRoutine(
    isWanted: Bool, log: Log, candidate: () throws(CryptoMB.Absence) -> VectorRoutine = CryptoMB.routine
) -> VectorRoutine? {
    guard isWanted else {
        log.info("OpenSSL checks every signature", ["cause": "vector_signatures is false"])
        return nil
    }
    let routine: VectorRoutine
    do {
        routine = try candidate()
    } catch {
        log.info("OpenSSL checks every signature", ["cause": error.rawValue])
        return nil
    }
    guard routine.passesSelfTest() else {
        log.error("OpenSSL checks every signature", ["cause": "crypto_mb failed its self-test"])
        return nil
    }
    return routine
}
