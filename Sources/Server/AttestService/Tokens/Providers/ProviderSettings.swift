package import AttestHTTP

/// A source of tokens besides App Attest, as the configuration describes it.
package struct ProviderSettings: Sendable {
    package let name: String
    /// Nil if a backend vouches for its clients through `IssueToken`.
    package let issuer: IssuerSettings?

    package init(name: String, issuer: IssuerSettings?) {
        self.name = name
        self.issuer = issuer
    }
}

/// Another issuer of tokens, such as Firebase App Check.
package struct IssuerSettings: Sendable {
    /// In lower case.
    package let header: String
    package let keysURL: HTTPResource
    package let name: String
    package let audience: String
    /// Nil allows any.
    package let allowedSubs: [String]?

    package init(header: String, keysURL: HTTPResource, name: String, audience: String, allowedSubs: [String]?) {
        self.header = header
        self.keysURL = keysURL
        self.name = name
        self.audience = audience
        self.allowedSubs = allowedSubs
    }
}
