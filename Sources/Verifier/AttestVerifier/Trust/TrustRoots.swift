import AttestCrypto

/// The two roots to which attestations and receipts must lead. The system's store is never consulted.
public struct TrustRoots: Sendable {
    /// A PEM text that does not hold two roots.
    public struct Unreadable: Error, CustomStringConvertible {
        /// What is wrong with the text.
        public let description: String
    }

    let attestation: TrustAnchor
    let receipt: TrustAnchor

    /// Apple App Attestation Root CA, and Apple Root CA - G3.
    public static let apple: TrustRoots = {
        do {
            return try TrustRoots(pem: appleRootsPEM)
        } catch {
            preconditionFailure("the embedded roots are damaged: \(error)")
        }
    }()

    /// Roots for tests, in place of Apple's: an attestation root, then a receipt root.
    public init(pem: String) throws(Unreadable) {
        let certificates: [PEMBlock]
        do {
            certificates = try PEMBlock.all(in: pem).filter { $0.label == "CERTIFICATE" }
        } catch {
            throw Unreadable(description: error.description)
        }
        guard certificates.count == 2 else {
            throw Unreadable(
                description: "expected two PEM certificates (an attestation root, then a receipt root), "
                    + "saw \(certificates.count)")
        }
        do {
            attestation = try TrustAnchor(der: certificates[0].der)
            receipt = try TrustAnchor(der: certificates[1].der)
        } catch {
            throw Unreadable(description: "a certificate is damaged: expected \(error.expected), saw \(error.seen)")
        }
    }
}
