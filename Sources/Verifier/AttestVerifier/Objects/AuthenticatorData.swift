import AttestSupport

/// The signed part of an attestation or an assertion.
struct AuthenticatorData {
    /// The part that only attestations have.
    struct Credential {
        let aaguid: ArraySlice<UInt8>
        let id: ArraySlice<UInt8>
        /// It repeats the certificate's key, which is the one that Apple vouches for.
        let coseKey: ArraySlice<UInt8>

        /// Extensions may follow it in `bytes`.
        init(startOf bytes: ArraySlice<UInt8>) throws(ParseFailure) {
            var rest = bytes
            guard let aaguid = rest.take(aaguidLength), let length = rest.take(2),
                let id = rest.take(Int(length.bigEndianValue))
            else {
                throw ParseFailure(
                    expected: "a credential in the authenticator data", seen: "the end after \(bytes.endIndex) bytes")
            }
            var reader = CBORReader(rest)
            try reader.readMap { (_, value) throws(ParseFailure) in try value.skip() }
            self.aaguid = aaguid
            self.id = id
            coseKey = rest.dropLast(reader.rest.count)
        }
    }

    let bytes: [UInt8]
    let counter: UInt32
    let build: Build?

    /// The App ID's hash, a byte of flags and the counter.
    private static let headLength = 37
    private static let counterOffset = 33
    private static let aaguidLength = 16

    var appIDHash: ArraySlice<UInt8> {
        bytes[..<32]
    }

    // Devices set the credential flag without a credential, and append extensions without setting theirs.
    // So the kind of object and the bytes that remain decide the layout, and the flags are never read.
    static func ofAssertion(_ bytes: [UInt8]) throws(ParseFailure) -> AuthenticatorData {
        try AuthenticatorData(bytes, extensions: afterHead(of: bytes))
    }

    static func ofAttestation(_ bytes: [UInt8]) throws(ParseFailure) -> (
        data: AuthenticatorData, credential: Credential
    ) {
        let credential = try Credential(startOf: afterHead(of: bytes))
        return (try AuthenticatorData(bytes, extensions: bytes[credential.coseKey.endIndex...]), credential)
    }

    private init(_ bytes: [UInt8], extensions: ArraySlice<UInt8>) throws(ParseFailure) {
        self.bytes = bytes
        counter = UInt32(bytes[Self.counterOffset..<Self.headLength].bigEndianValue)
        build = extensions.isEmpty ? nil : try Self.readBuild(extensions)
    }

    private static func afterHead(of bytes: [UInt8]) throws(ParseFailure) -> ArraySlice<UInt8> {
        guard bytes.count >= headLength else {
            throw ParseFailure(expected: "authenticator data of at least \(headLength) bytes", seen: "\(bytes.count)")
        }
        return bytes[headLength...]
    }

    private static func readBuild(_ extensions: ArraySlice<UInt8>) throws(ParseFailure) -> Build? {
        var category: Build.Category?
        var bundleVersion: String?
        var codeHash: [UInt8]?
        var reader = CBORReader(extensions)
        try reader.readMap { (key, value) throws(ParseFailure) in
            if key.equals("apple_validation_category_01") {
                category = try readCategory(from: &value)
            } else if key.equals("apple_bundle_version_01") {
                bundleVersion = try value.readText()
            } else if key.equals("apple_cd_hash_hash_01"), value.nextKind == .bytes {
                codeHash = Array(try value.readBytes())
            } else {
                try value.skip()
            }
        }
        try reader.finish()
        guard category != nil || bundleVersion != nil || codeHash != nil else { return nil }
        return Build(category: category, bundleVersion: bundleVersion, codeHash: codeHash)
    }

    private static func readCategory(from reader: inout CBORReader) throws(ParseFailure) -> Build.Category {
        // Devices send bytes, and Apple's documentation speaks of an integer.
        if reader.nextKind == .unsigned {
            return Build.Category(rawValue: UInt32(try reader.readCount(of: .unsigned, atMost: Int(UInt32.max))))
        }
        let littleEndian = try reader.readBytes()
        guard littleEndian.count == 4 else {
            throw ParseFailure(expected: "a validation category of 4 bytes", seen: "\(littleEndian.count)")
        }
        return Build.Category(rawValue: UInt32(littleEndian.bigEndianValue).byteSwapped)
    }
}
