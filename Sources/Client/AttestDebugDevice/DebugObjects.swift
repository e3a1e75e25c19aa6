#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// The bytes that a debug device sends. They are CBOR of a few fixed shapes, in which nothing has over 255 bytes.
enum DebugObjects {
    private static let credentialFlag: UInt8 = 0x40
    /// A COSE map of five: the type EC2, the algorithm ES256, the curve P-256, and then x and y under these labels.
    private static let coseStart: [UInt8] = [0xA5, 0x01, 0x02, 0x03, 0x26, 0x20, 0x01]
    private static let xLabel: UInt8 = 0x21
    private static let yLabel: UInt8 = 0x22

    static func authenticatorData(appID: String, counter: UInt32) -> Data {
        var data = Hashing.sha256(Data(appID.utf8))
        data.append(credentialFlag)
        withUnsafeBytes(of: counter.bigEndian) { data.append(contentsOf: $0) }
        return data
    }

    static func authenticatorData(appID: String, enrolling point: Data) -> Data {
        let keyID = Hashing.sha256(point)
        var data = authenticatorData(appID: appID, counter: 0)
        data.append(contentsOf: "appattestdevelop".utf8)
        data.append(contentsOf: [0, UInt8(keyID.count)])
        data.append(keyID)
        data.append(contentsOf: coseStart)
        data.append(xLabel)
        data.append(bytes(point.dropFirst().prefix(32)))
        data.append(yLabel)
        data.append(bytes(point.suffix(32)))
        return data
    }

    static func attestation(_ signed: Data, mac: Data) -> Data {
        map(["fmt": text("attestd-debug"), "attStmt": map(["mac": bytes(mac)]), "authData": bytes(signed)])
    }

    static func assertion(_ signed: Data, signature: Data) -> Data {
        map(["signature": bytes(signature), "authenticatorData": bytes(signed)])
    }

    private static func map(_ fields: KeyValuePairs<String, Data>) -> Data {
        fields.reduce(Data([0xA0 + UInt8(fields.count)])) { $0 + text($1.key) + $1.value }
    }

    /// For up to 23 bytes.
    private static func text(_ text: String) -> Data {
        Data([0x60 + UInt8(text.utf8.count)] + text.utf8)
    }

    /// For 24 bytes or more.
    private static func bytes(_ content: Data) -> Data {
        Data([0x58, UInt8(content.count)]) + content
    }
}
