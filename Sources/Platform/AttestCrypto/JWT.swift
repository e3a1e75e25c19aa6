/// Signed JSON Web Tokens (RFC 7515 and 7518), as bytes. What their JSON means is the caller's job.
package enum JWT {
    /// A token that has the right shape, and is not yet trusted.
    package struct Parts {
        /// The header as it is written, in base64url.
        package let encodedHeader: [UInt8]
        package let claims: [UInt8]
        private let signedText: [UInt8]
        private let signature: [UInt8]

        package init?(_ token: [UInt8]) {
            let parts = token.split(separator: JWT.dot, maxSplits: 3, omittingEmptySubsequences: false)
            guard parts.count == 3, let claims = Base64.decodeStrictlyForURL(Array(parts[1])),
                let signature = Base64.decodeStrictlyForURL(Array(parts[2]))
            else { return nil }
            self.claims = claims
            encodedHeader = Array(parts[0])
            signedText = Array(token[..<parts[1].endIndex])
            self.signature = signature
        }

        /// It leaves out the signature, of which anyone can make a second form.
        package var digest: [UInt8] {
            sha256(signedText)
        }

        /// Nil unless the signature has the size of an ES256 one.
        package func signatureCheck(by point: [UInt8]) -> SignatureCheck? {
            P256.Signature(raw: signature).map { SignatureCheck($0, ofDigest: digest, by: point) }
        }

        package func isSigned(by key: RSAPublicKey) -> Bool {
            key.isSignature(signature, of: signedText)
        }
    }

    private static let dot = UInt8(ascii: ".")

    /// `keyID` must need no escaping in JSON.
    package static func encodedHeader(keyID: String) -> [UInt8] {
        var text: [UInt8] = []
        Base64.appendForURL(Array(#"{"alg":"ES256","kid":"\#(keyID)"}"#.utf8), to: &text)
        return text
    }

    package static func sign(claims: [UInt8], under encodedHeader: [UInt8], with key: SigningKey) -> String {
        var text = encodedHeader + [dot]
        Base64.appendForURL(claims, to: &text)
        let signature = P256.rawSignature(fromDER: key.sign(text))
        text.append(dot)
        Base64.appendForURL(signature, to: &text)
        return String(decoding: text, as: UTF8.self)
    }
}
