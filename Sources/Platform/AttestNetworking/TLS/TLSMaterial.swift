import AttestCrypto
import AttestSupport
import CAttestTLS

package struct TLSFailure: Error, CustomStringConvertible {
    /// How the description starts when the peer's certificate does not verify.
    package static let refusedCertificate = "the peer's certificate is refused"

    package let description: String

    init(_ description: String) {
        self.description = description
    }

    /// Adds the first reason in this thread's error queue, and leaves the queue empty for the next caller.
    init(withReason what: String) {
        let reason = ERR_reason_error_string(ERR_peek_error()).map { ": \(String(cString: $0))" }
        ERR_clear_error()
        description = what + (reason ?? "")
    }
}

/// The certificates of a PEM file: a chain with its leaf first, or some roots.
package struct TLSCertificates: Equatable, Sendable {
    private let list: [[UInt8]]

    package init(pem: String) throws {
        list = try PEMBlock.all(in: pem).filter { $0.label == "CERTIFICATE" }.map(\.der)
        guard !list.isEmpty else { throw TLSFailure("expected a PEM certificate, saw none") }
        try useEach { _, _ in 1 }
    }

    /// `use` gets each with its position, and returns 1 for success as OpenSSL does.
    func useEach(_ use: (OpaquePointer, Int) -> Int32) throws(TLSFailure) {
        for (position, der) in list.enumerated() {
            let certificate = der.withUnsafeBufferPointer { bytes in
                var cursor = bytes.baseAddress
                return d2i_X509(nil, &cursor, bytes.count)
            }
            defer { X509_free(certificate) }
            guard let certificate, use(certificate, position) == 1 else {
                throw TLSFailure(withReason: "certificate \(position + 1) cannot be used")
            }
        }
    }
}

/// A certificate chain with its private key.
package struct TLSIdentity: Equatable, Sendable {
    private let chain: TLSCertificates
    private let key: [UInt8]

    package init(chain: TLSCertificates, keyPEM: String) throws {
        let blocks = try PEMBlock.all(in: keyPEM)
        guard let block = blocks.first(where: { $0.label.hasSuffix("PRIVATE KEY") && !$0.label.hasPrefix("ENC") })
        else {
            throw TLSFailure(
                "expected a PEM private key without a passphrase, saw \(blocks.first.map { quoted($0.label) } ?? "none")"
            )
        }
        self.chain = chain
        key = block.der
        let trial = attest_tls_context()
        defer { SSL_CTX_free(trial) }
        try install(in: trial)
    }

    func install(in context: OpaquePointer?) throws(TLSFailure) {
        try chain.useEach { $1 == 0 ? SSL_CTX_use_certificate(context, $0) : attest_tls_add_to_chain(context, $0) }
        let handle = key.withUnsafeBufferPointer { bytes in
            var cursor = bytes.baseAddress
            return d2i_AutoPrivateKey(nil, &cursor, bytes.count)
        }
        defer { EVP_PKEY_free(handle) }
        guard handle != nil else { throw TLSFailure(withReason: "the key is damaged") }
        guard SSL_CTX_use_PrivateKey(context, handle) == 1, SSL_CTX_check_private_key(context) == 1 else {
            ERR_clear_error()
            throw TLSFailure("the key is not that of the first certificate")
        }
    }
}
