package import AttestNetworking

/// Where a server is, and what to show it.
package struct ServerAddress: Sendable {
    package let endpoint: Endpoint
    package var tls: TLSContext?
    /// The name in the server's certificate, if it is not the endpoint's host.
    package var certifiedName: String?
    package var token: String?

    package init(_ endpoint: Endpoint) {
        self.endpoint = endpoint
    }
}
