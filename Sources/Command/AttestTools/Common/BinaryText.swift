import AttestCrypto
import AttestJSON
import AttestSupport
package import AttestVerifier
import FoundationEssentials

/// Reads hex, with or without a prefix, or base64 of either alphabet.
/// Text that could be either is hex: the base64 of a key or a hash has no real chance of using only those digits.
package func bytes(fromHexOrBase64 text: [UInt8]) -> [UInt8]? {
    if text.last == UInt8(ascii: "]") || text.last == UInt8(ascii: "}") { return ListedBytes(json: text)?.bytes }
    let prefix = ["0x", "\\x", "\\\\x"].first { text.starts(with: $0.utf8) }?.utf8.count ?? 0
    return bytes(fromHex: text.dropFirst(prefix)) ?? Base64.decode(text)
        ?? Base64.decode(withoutSpelledLineBreaks(text))
}

private func withoutSpelledLineBreaks(_ text: [UInt8]) -> [UInt8] {
    Array(withLineBreaksRestored(text).replacing("\n", with: "").utf8)
}

/// Database dumps write a line break as a backslash and an n, or put a backslash before it.
private func withLineBreaksRestored(_ text: [UInt8]) -> String {
    String(decoding: text, as: UTF8.self).replacing("\\r", with: "").replacing("\\n", with: "\n")
        .replacing("\\\n", with: "\n")
}

private func pointOfJWK(_ json: [UInt8]) -> [UInt8]? {
    guard let key = try? JSONValue(parsing: json) else { return nil }
    guard key.string("kty") == Array("EC".utf8), key.string("crv") == Array("P-256".utf8) else { return nil }
    guard let x = key.string("x").flatMap(Base64.decode), x.count == 32 else { return nil }
    guard let y = key.string("y").flatMap(Base64.decode), y.count == 32 else { return nil }
    return [4] + x + y
}

/// Reads PEM and a JSON Web Key too, and gives a bare x and y the byte that a point starts with.
func publicKeyBytes(fromText text: [UInt8]) -> [UInt8]? {
    if text.first == UInt8(ascii: "{") { return pointOfJWK(text) ?? ListedBytes(json: text)?.bytes }
    guard text.starts(with: "-----".utf8) else {
        return bytes(fromHexOrBase64: text).map { $0.count == 64 ? [4] + $0 : $0 }
    }
    return (try? PEMBlock.all(in: withLineBreaksRestored(text)))?.first?.der
}

extension PublicKey {
    package init?(text: String) {
        guard let key = try? publicKeyBytes(fromText: Array(text.trimmed.utf8)).map(PublicKey.init(anyForm:)) else {
            return nil
        }
        self = key
    }
}

extension KeyID {
    package init?(hexOrBase64 text: String) {
        guard let digest = AttestTools.bytes(fromHexOrBase64: Array(text.utf8)), digest.count == 32 else { return nil }
        self.init(digest: digest)
    }
}
