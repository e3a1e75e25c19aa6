/// Code that checks up to eight P-256 signatures, by different keys, in one call.
package struct VectorRoutine: Sendable {
    /// Bit i of the result is set if signature i holds.
    package typealias Verify = @Sendable ([SignatureCheck]) -> UInt8

    package static let width = 8

    private let verify: Verify

    package init(_ verify: @escaping Verify) {
        self.verify = verify
    }

    func run(_ batch: [SignatureCheck]) {
        let holding = verify(batch)
        for (lane, check) in batch.enumerated() { check.holds = holding & (1 << lane) != 0 }
    }
}
