package import AttestCrypto

extension VectorRoutine {
    /// True if the routine accepts an honest signature in each lane, and refuses a forgery in each lane alone.
    ///
    /// It takes a few milliseconds. It catches a processor or a hypervisor on which the library miscalculates.
    package func passesSelfTest() -> Bool {
        let samples = (0..<Self.width).map { _ in Sample() }
        let checker = SignatureChecker(vector: self)
        let forgedLanes: [Int?] = [nil] + Array(samples.indices)
        return forgedLanes.allSatisfy { forgedLane in
            let batch = samples.enumerated().map { lane, sample in sample.check(isForged: lane == forgedLane) }
            checker.run(batch)
            return batch.enumerated().allSatisfy { lane, check in check.holds == (lane != forgedLane) }
        }
    }
}

/// A new key's signature of a random message.
private struct Sample {
    private let message = secureRandomBytes(32)
    private let point: [UInt8]
    private let signature: P256.Signature

    init() {
        let key = SigningKey()
        point = key.point
        let numbers = P256.rawSignature(fromDER: key.sign(message))
        signature = P256.Signature(r: numbers.prefix(numbers.count / 2), s: numbers.suffix(numbers.count / 2))
    }

    func check(isForged: Bool) -> SignatureCheck {
        SignatureCheck(signature, ofDigest: sha256(isForged ? message + [0] : message), by: point)
    }
}
