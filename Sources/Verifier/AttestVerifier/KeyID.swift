import AttestCrypto
import AttestSupport

/// The identifier of an App Attest key: the SHA-256 of its public key.
public struct KeyID: Hashable, Sendable, CustomStringConvertible {
    /// The 32 bytes of the digest.
    public let bytes: [UInt8]

    /// Reads base64 in either alphabet, padded or not, and ignores white space.
    public init(base64 text: String) throws(Rejection) {
        try self.init(base64: Array(text.utf8))
    }

    package init(base64 text: [UInt8]) throws(Rejection) {
        guard text.count <= 256, let bytes = Base64.decode(text), bytes.count == 32 else {
            try parsing("key identifier", or: .malformed) { () throws(ParseFailure) in
                try refuseSpaces(inBase64: Array(text.prefix(256)))
            }
            throw Rejection(.malformed, of: "key identifier", expected: "the base64 of 32 bytes", seen: quoted(text))
        }
        self.bytes = bytes
    }

    package init(digest: [UInt8]) {
        bytes = digest
    }

    /// Standard padded base64, as `DCAppAttestService` returns it.
    public var description: String {
        Base64.encode(bytes)
    }
}
