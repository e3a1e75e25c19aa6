import CAttestOpenSSL

/// Validates X.509 paths to one certificate. The system's roots play no part.
// Sendable because OpenSSL locks an X509_STORE, and this one never changes.
package final class TrustStore: @unchecked Sendable {
    private let pointer = allocated(X509_STORE_new())

    /// The anchor need not be self-signed, so that an intermediate that has been checked can be one.
    package init(anchor: X509Handle) {
        succeed(X509_STORE_add_cert(pointer, anchor.pointer))
        // X509_V_FLAG_X509_STRICT is left out because it refuses Apple's chains.
        succeed(X509_STORE_set_flags(pointer, UInt(X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_NO_CHECK_TIME)))
    }

    deinit {
        X509_STORE_free(pointer)
    }

    /// Checks everything but dates, and returns the indices of the `candidates` on the path, from the leaf upwards.
    package func findPath(from leaf: X509Handle, through candidates: [X509Handle]) throws(OpenSSLFailure) -> [Int] {
        try X509Handle.withList(of: candidates) { list -> Result<[Int], OpenSSLFailure> in
            let context = allocated(X509_STORE_CTX_new())
            defer { X509_STORE_CTX_free(context) }
            succeed(X509_STORE_CTX_init(context, pointer, leaf.pointer, list))
            guard X509_verify_cert(context) == 1 else {
                let reason = X509_verify_cert_error_string(Int(X509_STORE_CTX_get_error(context)))
                return .failure(OpenSSLFailure(String(cString: allocated(reason))))
            }
            let path = X509_STORE_CTX_get0_chain(context)
            let length = attest_certificates_count(path)
            guard length > 1 else { return .failure(OpenSSLFailure("the leaf is the authority itself")) }
            let between = (1..<length - 1).map { attest_certificates_at(path, $0) }
            return .success(between.compactMap { link in candidates.firstIndex { $0.pointer == link } })
        }.get()
    }
}
