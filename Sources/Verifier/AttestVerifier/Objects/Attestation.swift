import AttestSupport

/// What `attestKey` returned: well formed, and not yet trusted.
public struct Attestation: Sendable {
    /// Devices send up to 6 KB.
    package static let maxSize = 32 * 1024

    /// The leaf comes first.
    let certificates: [[UInt8]]
    let receipt: [UInt8]
    let authenticatorData: AuthenticatorData
    let credential: AuthenticatorData.Credential

    /// Reads the object's bytes, or their base64 text.
    public init(_ bytes: some Collection<UInt8>) throws(Rejection) {
        self = try parsing("attestation", or: .malformed) { () throws(ParseFailure) in
            try Attestation(cbor: objectBytes(Array(bytes), atMost: Self.maxSize))
        }
    }

    private init(cbor: [UInt8]) throws(ParseFailure) {
        var format: String?
        var statement: (certificates: [[UInt8]], receipt: [UInt8])?
        var signed: ArraySlice<UInt8>?
        var reader = CBORReader(cbor[...])
        try reader.readMap { (key, value) throws(ParseFailure) in
            if key.equals("fmt") {
                format = try value.readText()
            } else if key.equals("attStmt") {
                statement = try Self.readStatement(from: &value)
            } else if key.equals("authData") {
                signed = try value.readBytes()
            } else {
                try value.skip()
            }
        }
        try reader.finish()
        guard format == "apple-appattest" else {
            throw ParseFailure(expected: "the format \"apple-appattest\"", seen: format.map { quoted($0) } ?? "none")
        }
        let foundStatement = try required(statement, "an \"attStmt\" field")
        certificates = foundStatement.certificates
        receipt = foundStatement.receipt
        let parsed = try AuthenticatorData.ofAttestation(Array(required(signed, "an \"authData\" field")))
        authenticatorData = parsed.data
        credential = parsed.credential
    }

    /// A missing receipt has a reason of its own, so it is no failure here.
    private static func readStatement(from reader: inout CBORReader) throws(ParseFailure) -> ([[UInt8]], [UInt8]) {
        var certificates: [[UInt8]]?
        var receipt: [UInt8] = []
        try reader.readMap { (key, value) throws(ParseFailure) in
            if key.equals("x5c") {
                let count = try value.readCount(of: .array, atMost: TrustAnchor.maxCertificates)
                certificates = try (0..<count).map { (_) throws(ParseFailure) in Array(try value.readBytes()) }
            } else if key.equals("receipt") {
                receipt = Array(try value.readBytes())
            } else {
                try value.skip()
            }
        }
        return (try required(certificates, "an \"x5c\" field"), receipt)
    }
}
