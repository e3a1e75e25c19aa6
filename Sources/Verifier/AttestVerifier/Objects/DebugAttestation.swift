import AttestCrypto
import AttestSupport

/// A secret that debug devices know, in place of Apple's word for them.
package struct DebugSecret: Sendable {
    package let name: String
    fileprivate let text: [UInt8]

    package init(name: String, text: String) {
        self.name = name
        self.text = Array(text.utf8)
    }
}

/// The key of a debug device that knew a secret. Only the verifier can make one.
package struct DebugKey: Sendable {
    package let publicKey: PublicKey
    package let secretName: String
}

/// What a debug device sends in place of an attestation: well formed, and not yet trusted. It is no `Attestation`, so
/// the public API cannot be made to accept one.
package struct DebugAttestation: Sendable {
    package static let format = "attestd-debug"

    let mac: [UInt8]
    let authenticatorData: AuthenticatorData
    let credential: AuthenticatorData.Credential

    /// Nil for anything but a CBOR map with this format, which is then `Attestation`'s to judge.
    package init?(_ bytes: [UInt8]) throws(Rejection) {
        guard let fields = try? Fields(bytes), fields.format?.utf8.elementsEqual(Self.format.utf8) == true else {
            return nil
        }
        self = try parsing("attestation", or: .malformed) { () throws(ParseFailure) in try DebugAttestation(fields) }
    }

    private init(_ fields: Fields) throws(ParseFailure) {
        mac = Array(try required(fields.mac, "a \"mac\" field"))
        let parsed = try AuthenticatorData.ofAttestation(Array(required(fields.signed, "an \"authData\" field")))
        authenticatorData = parsed.data
        credential = parsed.credential
    }

    /// Every secret is tried, so that the time does not tell which one matched.
    func checkMAC(over clientData: ClientData, isByOneOf secrets: [DebugSecret]) throws(Rejection) -> DebugSecret {
        let message = authenticatorData.bytes + clientData.hash
        let matches = secrets.filter { equalInConstantTime(HMACKey($0.text).code(of: message), mac) }
        guard let secret = matches.first else {
            throw Rejection(
                .certificateInvalid, of: "debug device",
                expected: "a MAC of this client data by one of the app's debug_secrets",
                seen: secrets.isEmpty ? "an app that has none" : "another")
        }
        return secret
    }

    func checkKey(is keyID: KeyID) throws(Rejection) -> PublicKey {
        let key = try publicKey()
        try key.check(is: keyID)
        return key
    }

    func publicKey() throws(Rejection) -> PublicKey {
        let point = try parsing("public key", or: .malformed) { () throws(ParseFailure) in
            try pointOfCOSEKey(Array(credential.coseKey))
        }
        return try PublicKey(point: point)
    }
}

private struct Fields {
    var format: String?
    var mac: ArraySlice<UInt8>?
    var signed: ArraySlice<UInt8>?

    init(_ bytes: [UInt8]) throws(ParseFailure) {
        var reader = CBORReader(try objectBytes(bytes, atMost: Attestation.maxSize)[...])
        try reader.readMap { (key, value) throws(ParseFailure) in
            if key.equals("fmt") {
                format = try value.readText()
            } else if key.equals("attStmt") {
                try value.readMap { (key, value) throws(ParseFailure) in
                    if key.equals("mac") { mac = try value.readBytes() } else { try value.skip() }
                }
            } else if key.equals("authData") {
                signed = try value.readBytes()
            } else {
                try value.skip()
            }
        }
        try reader.finish()
    }
}
