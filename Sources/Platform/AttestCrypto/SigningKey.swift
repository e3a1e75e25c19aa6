import AttestSupport
import CAttestOpenSSL

/// An ECDSA private key.
// Sendable because OpenSSL lets threads share a key that none of them changes.
package final class SigningKey: @unchecked Sendable {
    package enum Curve: String {
        case p256 = "P-256"
        case p384 = "P-384"
    }

    package enum Hash: String {
        case sha256 = "SHA256"
        case sha384 = "SHA384"
    }

    let handle: OpaquePointer

    package init(curve: Curve = .p256) {
        handle = allocated(attest_generate_ec_key(curve.rawValue))
    }

    /// Reads SEC 1 or PKCS #8.
    package init(der: [UInt8]) throws(OpenSSLFailure) {
        handle = try decodeDER(der) { d2i_AutoPrivateKey(nil, $0, $1) }
    }

    /// Reads the first private key in a PEM text, which must be on P-256.
    package convenience init(p256PEM pem: String) throws {
        // A secret that has been through JSON or an environment variable often has its line breaks spelled out.
        let blocks = try PEMBlock.all(in: pem.replacing("\\n", with: "\n"))
        guard let block = blocks.first(where: { ["PRIVATE KEY", "EC PRIVATE KEY"].contains($0.label) }) else {
            throw OpenSSLFailure("it has \(blocks.first.map { quoted($0.label) } ?? "no PEM block")")
        }
        try self.init(der: block.der)
        guard isP256 else { throw OpenSSLFailure("the key is not on P-256") }
    }

    deinit {
        EVP_PKEY_free(handle)
    }

    /// The key as a SEC 1 `ECPrivateKey`.
    package var der: [UInt8] {
        derBytes { i2d_PrivateKey(handle, $0) }
    }

    package var pkcs8: [UInt8] {
        let info = allocated(EVP_PKEY2PKCS8(handle))
        defer { PKCS8_PRIV_KEY_INFO_free(info) }
        return derBytes { i2d_PKCS8_PRIV_KEY_INFO(info, $0) }
    }

    package var pem: String {
        PEMBlock(label: "PRIVATE KEY", der: pkcs8).text
    }

    package var isP256: Bool {
        var name = [CChar](repeating: 0, count: 64)
        defer { ERR_clear_error() }
        return EVP_PKEY_get_group_name(handle, &name, name.count, nil) == 1 && OBJ_sn2nid(name) == NID_X9_62_prime256v1
    }

    /// The public key as an uncompressed X9.62 point.
    package var point: [UInt8] {
        derBytes { Int32(EVP_PKEY_get1_encoded_public_key(handle, $0)) }
    }

    /// A DER signature of the message's hash.
    package func sign(_ message: [UInt8], hash: Hash = .sha256) -> [UInt8] {
        let context = allocated(EVP_MD_CTX_new())
        defer { EVP_MD_CTX_free(context) }
        succeed(EVP_DigestSignInit_ex(context, nil, hash.rawValue, nil, nil, handle, nil))
        return [UInt8](unsafeUninitializedCapacity: Int(EVP_PKEY_get_size(handle))) { signature, count in
            count = signature.count
            succeed(EVP_DigestSign(context, signature.baseAddress, &count, message, message.count))
        }
    }
}
