import CAttestTLS

/// One side's certificates and rules, for any number of connections.
// Sendable because OpenSSL lets threads share a context that none of them changes.
package final class TLSContext: Equatable, @unchecked Sendable {
    package enum ApplicationProtocol {
        case http1
        case http2

        /// As ALPN lists it, after its length.
        fileprivate var wireName: StaticString {
            self == .http1 ? "\u{8}http/1.1" : "\u{2}h2"
        }
    }

    let handle = attest_tls_context()
    private let identity: TLSIdentity?
    private let roots: TLSCertificates?

    /// For a server. With `clientRoots`, every client needs a certificate.
    package convenience init(
        serving spoken: ApplicationProtocol, as identity: TLSIdentity, clientRoots: TLSCertificates?
    ) throws(TLSFailure) {
        try self.init(identity: identity, roots: clientRoots)
        if clientRoots != nil { SSL_CTX_set_verify(handle, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nil) }
        SSL_CTX_set_alpn_select_cb(
            handle,
            { _, chosen, chosenSize, offered, offeredSize, context in
                guard let own = context?.assumingMemoryBound(to: UInt8.self) else { return SSL_TLSEXT_ERR_ALERT_FATAL }
                var match: UnsafeMutablePointer<UInt8>?
                let outcome = SSL_select_next_proto(&match, chosenSize, own, UInt32(own[0]) + 1, offered, offeredSize)
                chosen?.pointee = UnsafePointer(match)
                return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL
            }, UnsafeMutableRawPointer(mutating: spoken.wireName.utf8Start))
    }

    /// For a client. Without `roots`, it trusts the system's.
    package convenience init(trusting roots: TLSCertificates?, identity: TLSIdentity?, speaksHTTP2: Bool)
        throws(TLSFailure)
    {
        try self.init(identity: identity, roots: roots)
        if roots == nil { SSL_CTX_set_default_verify_paths(handle) }
        SSL_CTX_set_verify(handle, SSL_VERIFY_PEER, nil)
        let offer = ApplicationProtocol.http2.wireName
        if speaksHTTP2 { SSL_CTX_set_alpn_protos(handle, offer.utf8Start, UInt32(offer.utf8CodeUnitCount)) }
    }

    private init(identity: TLSIdentity?, roots: TLSCertificates?) throws(TLSFailure) {
        self.identity = identity
        self.roots = roots
        guard handle != nil else { throw TLSFailure(withReason: "cannot start OpenSSL") }
        try identity?.install(in: handle)
        let store = SSL_CTX_get_cert_store(handle)
        try roots?.useEach { certificate, _ in X509_STORE_add_cert(store, certificate) }
        // Whatever the operator lists is trusted, even if it is an intermediate.
        X509_STORE_set_flags(store, UInt(X509_V_FLAG_PARTIAL_CHAIN))
    }

    deinit {
        SSL_CTX_free(handle)
    }

    package static func == (left: TLSContext, right: TLSContext) -> Bool {
        left.identity == right.identity && left.roots == right.roots
    }
}
