import AttestCrypto
import AttestSupport
import AttestVerifier
package import FoundationEssentials

/// A stand-in for Apple's two certificate hierarchies, with the same curves and shapes.
/// Every instance uses the same names, so only signatures tell two apart.
package struct TestAuthority: Sendable {
    package struct Unreadable: Error, CustomStringConvertible {
        package let description: String
    }

    private enum Name {
        static let root = "Test App Attestation Root CA"
        static let intermediate = "Test App Attestation CA 1"
        static let receiptRoot = "Test Root CA - G3"
        static let receiptIntermediate = "Test Application Integration CA 5"
        static let receiptSigner = "Test Fraud Receipt Signing"
    }

    let root: CertifiedKey
    let intermediate: CertifiedKey
    let receiptRoot: CertifiedKey
    let receiptIntermediate: CertifiedKey
    let receiptSigner: CertifiedKey

    static let receiptSignerRole = CertifiedKey.certificateExtension(OID.appleReceiptSigner, DER.null)

    package init(at now: Date = Date()) {
        let valid = now.days(-30, to: 3650)
        root = .issue(Name.root, to: SigningKey(curve: .p384), by: nil, as: .authority, valid: valid)
        intermediate = .issue(Name.intermediate, to: SigningKey(curve: .p384), by: root, as: .authority, valid: valid)
        receiptRoot = .issue(Name.receiptRoot, to: SigningKey(curve: .p384), by: nil, as: .authority, valid: valid)
        receiptIntermediate = .issue(
            Name.receiptIntermediate, to: SigningKey(), by: receiptRoot, as: .authority, valid: valid)
        receiptSigner = .issue(
            Name.receiptSigner, to: SigningKey(), by: receiptIntermediate, as: .endEntity, valid: valid,
            extensions: [Self.receiptSignerRole])
    }

    /// What a server needs in order to trust this authority, as its `test_roots_file`.
    package var rootsPEM: String {
        [root, receiptRoot].map { PEMBlock(label: "CERTIFICATE", der: $0.certificate).text }.joined()
    }

    /// A new certificate and key for a TLS server at 127.0.0.1, under the receipt root.
    package func loopbackServerPEM() -> String {
        let names = DER.sequence([0x87, 4, 127, 0, 0, 1])
        let server = CertifiedKey.issue(
            "Test Server", to: SigningKey(), by: receiptRoot, as: .endEntity, valid: Date().days(-1, to: 30),
            extensions: [CertifiedKey.certificateExtension(OID.encode(2, 5, 29, 17), names)])
        return PEMBlock(label: "CERTIFICATE", der: server.certificate).text
            + PEMBlock(label: "PRIVATE KEY", der: server.key.pkcs8).text
    }

    // MARK: The authority's file

    private static let formatLine = "attestd test authority, format 1"

    /// The whole authority, private keys included.
    package var fileText: String {
        let members = [root, intermediate, receiptRoot, receiptIntermediate, receiptSigner]
        let blocks = members.flatMap {
            [PEMBlock(label: "CERTIFICATE", der: $0.certificate), PEMBlock(label: "EC PRIVATE KEY", der: $0.key.der)]
        }
        return Self.formatLine + "\n" + blocks.map(\.text).joined()
    }

    package init(fileText: String) throws(Unreadable) {
        guard fileText.split(whereSeparator: \.isNewline).contains(where: { $0.trimmed == Self.formatLine }) else {
            throw Unreadable(description: "it lacks the line \"\(Self.formatLine)\"")
        }
        do {
            var blocks = try PEMBlock.all(in: fileText)[...]
            func next(_ name: String) throws -> CertifiedKey {
                guard let certificate = blocks.popFirst(), let key = blocks.popFirst() else {
                    throw Unreadable(description: "the certificate or key of \"\(name)\" is missing")
                }
                return CertifiedKey(name: name, key: try SigningKey(der: key.der), certificate: certificate.der)
            }
            root = try next(Name.root)
            intermediate = try next(Name.intermediate)
            receiptRoot = try next(Name.receiptRoot)
            receiptIntermediate = try next(Name.receiptIntermediate)
            receiptSigner = try next(Name.receiptSigner)
        } catch {
            throw Unreadable(description: "\(error)")
        }
    }
}
