import CAttestOpenSSL

/// A certificate as OpenSSL holds it.
// Sendable because nothing changes it, and OpenSSL locks the fields that it fills in lazily.
package final class X509Handle: @unchecked Sendable {
    let pointer: OpaquePointer

    package init(der: [UInt8]) throws(OpenSSLFailure) {
        pointer = try decodeDER(der) { d2i_X509(nil, $0, $1) }
    }

    deinit {
        X509_free(pointer)
    }

    /// Checks that this certificate's key signed `content`, as `signedData` (CMS, with the content detached) says.
    /// Whether the certificate is to be trusted is the caller's business.
    package func verifySigned(_ content: [UInt8], by signedData: [UInt8]) throws(OpenSSLFailure) {
        let message = try decodeDER(signedData) { d2i_CMS_ContentInfo(nil, $0, $1) }
        defer { CMS_ContentInfo_free(message) }
        let flags = UInt32(CMS_BINARY | CMS_NOINTERN | CMS_NO_SIGNER_CERT_VERIFY)
        let result = Self.withList(of: [self]) { signers in
            withReader(of: content) { reader in
                // OpenSSL 3.0 copies a bare memory stream, and leaks the copy if the digest is unknown.
                let filter = allocated(BIO_new(BIO_f_null()))
                defer { BIO_free(filter) }
                return CMS_verify(message, signers, nil, BIO_push(filter, reader), nil, flags)
            }
        }
        guard result == 1 else { throw .fromErrorQueue() }
    }

    static func withList<Result>(of certificates: [X509Handle], _ body: (OpaquePointer) -> Result) -> Result {
        let list = allocated(attest_certificates_new())
        defer { attest_certificates_free(list) }
        for certificate in certificates {
            succeed(min(1, attest_certificates_push(list, certificate.pointer)))
        }
        return withExtendedLifetime(certificates) { body(list) }
    }
}
