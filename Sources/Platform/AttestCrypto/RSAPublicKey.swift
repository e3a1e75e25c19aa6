import CAttestOpenSSL

/// A key that checks RS256 signatures (RFC 7518, 3.3).
// Sendable because OpenSSL lets threads share a key that none of them changes.
package final class RSAPublicKey: @unchecked Sendable {
    /// The RFC sets the lower bound. The upper ones keep a check from costing much more than a P-256 one.
    private static let sizesInBits = 2048...8192
    private static let exponentSizesInBits = 2...64

    private let handle: OpaquePointer

    /// Both numbers are big-endian. Nil if either is too short or too long.
    package init?(modulus: [UInt8], exponent: [UInt8]) {
        startOpenSSL()
        let n = allocated(BN_bin2bn(modulus, Int32(modulus.count), nil))
        defer { BN_free(n) }
        let e = allocated(BN_bin2bn(exponent, Int32(exponent.count), nil))
        defer { BN_free(e) }
        guard Self.sizesInBits.contains(Int(BN_num_bits(n))), Self.exponentSizesInBits.contains(Int(BN_num_bits(e)))
        else { return nil }
        handle = allocated(attest_rsa_public_key(n, e))
    }

    deinit {
        EVP_PKEY_free(handle)
    }

    package func isSignature(_ signature: [UInt8], of message: [UInt8]) -> Bool {
        let context = allocated(EVP_MD_CTX_new())
        defer {
            EVP_MD_CTX_free(context)
            ERR_clear_error()
        }
        succeed(EVP_DigestVerifyInit_ex(context, nil, "SHA256", nil, nil, handle, nil))
        return EVP_DigestVerify(context, signature, signature.count, message, message.count) == 1
    }
}
