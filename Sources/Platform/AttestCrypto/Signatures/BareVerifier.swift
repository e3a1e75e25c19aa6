import CAttestOpenSSL

/// OpenSSL's usual verification of DER signatures by one key, with nothing around it, as `openssl speed` times it.
///
/// It is the floor that benchmarks compare with, and the reference that tests compare `P256` with.
package final class BareVerifier {
    private let context: OpaquePointer

    package init(for key: SigningKey) {
        context = allocated(EVP_PKEY_CTX_new_from_pkey(nil, key.handle, nil))
        succeed(EVP_PKEY_verify_init(context))
    }

    deinit {
        EVP_PKEY_CTX_free(context)
    }

    package func isSignature(_ der: [UInt8], ofDigest digest: [UInt8]) -> Bool {
        if EVP_PKEY_verify(context, der, der.count, digest, digest.count) == 1 { return true }
        ERR_clear_error()
        return false
    }
}
