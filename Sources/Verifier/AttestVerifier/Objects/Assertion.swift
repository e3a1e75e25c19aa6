import AttestSupport

/// What `generateAssertion` returned: well formed, and not yet trusted.
public struct Assertion: Sendable {
    /// Devices send under 300 bytes.
    package static let maxSize = 8 * 1024

    let signature: [UInt8]
    let authenticatorData: AuthenticatorData

    /// Reads the object's bytes, or their base64 text.
    public init(_ bytes: some Collection<UInt8>) throws(Rejection) {
        try self.init(bytes: Array(bytes))
    }

    package init(bytes: [UInt8]) throws(Rejection) {
        self = try parsing("assertion", or: .malformed) { () throws(ParseFailure) in
            try Assertion(cbor: objectBytes(bytes, atMost: Self.maxSize))
        }
    }

    private init(cbor: [UInt8]) throws(ParseFailure) {
        var signature: ArraySlice<UInt8>?
        var signed: ArraySlice<UInt8>?
        var reader = CBORReader(cbor[...])
        try reader.readMap { (key, value) throws(ParseFailure) in
            if key.equals("signature") {
                signature = try value.readBytes()
            } else if key.equals("authenticatorData") {
                signed = try value.readBytes()
            } else {
                try value.skip()
            }
        }
        try reader.finish()
        self.signature = Array(try required(signature, "a \"signature\" field"))
        authenticatorData = try .ofAssertion(Array(required(signed, "an \"authenticatorData\" field")))
    }
}
