package import AttestCrypto

/// A P-256 key that signs tokens. Two are equal if they are the same key.
package struct TokenKey: Equatable, Sendable {
    package let signingKey: SigningKey
    package let point: [UInt8]
    /// The key's RFC 7638 thumbprint, which a token names as `kid`.
    package let id: String
    /// The public half as a JSON Web Key.
    package let jwk: String

    package init(_ signingKey: SigningKey) {
        self.signingKey = signingKey
        point = signingKey.point
        let x = Self.base64URL(point.dropFirst().prefix(32))
        let y = Self.base64URL(point.suffix(32))
        // The thumbprint is the digest of exactly these members, in this order and without white space.
        let members = #""crv":"P-256","kty":"EC","x":"\#(x)","y":"\#(y)""#
        id = Self.base64URL(sha256(Array("{\(members)}".utf8))[...])
        jwk = #"{\#(members),"kid":"\#(id)","alg":"ES256","use":"sig"}"#
    }

    package static func == (left: TokenKey, right: TokenKey) -> Bool {
        left.point == right.point
    }

    private static func base64URL(_ bytes: ArraySlice<UInt8>) -> String {
        var text: [UInt8] = []
        Base64.appendForURL(Array(bytes), to: &text)
        return String(decoding: text, as: UTF8.self)
    }
}
