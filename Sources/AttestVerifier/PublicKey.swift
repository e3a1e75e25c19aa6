import AttestCrypto
import AttestEncoding

/// The public half of an App Attest key.
public struct PublicKey: Hashable, Sendable {
    /// The key as a 65-byte X9.62 point on P-256, which is the form to store.
    public let point: [UInt8]

    public init(point: some Collection<UInt8>) throws(Rejection) {
        self.point = Array(point)
        guard P256.isPoint(self.point) else {
            throw Rejection(.malformed, of: "public key", expected: "a 65-byte point on P-256", seen: hex(point))
        }
    }

    /// Leaves the check to the first verification, which repeats it anyway.
    package init(uncheckedPoint: [UInt8]) {
        point = uncheckedPoint
    }

    public var id: KeyID {
        KeyID(digest: sha256(point))
    }
}
