import AttestCrypto
import AttestSupport

/// The CBOR of an attestation or an assertion that arrived either as it is or as base64 text.
func objectBytes(_ input: [UInt8], atMost limit: Int) throws(ParseFailure) -> [UInt8] {
    // A CBOR map begins with a byte outside ASCII, so the two forms cannot be confused.
    guard let first = input.first, first < 0x80 else {
        try checkSize(of: input, atMost: limit)
        return input
    }
    try checkSize(of: input, atMost: 2 * limit)
    try refuseSpaces(inBase64: input)
    guard let decoded = Base64.decode(input) else {
        throw ParseFailure(expected: "a CBOR map or its base64", seen: quoted(input, limit: 24))
    }
    try checkSize(of: decoded, atMost: limit)
    return decoded
}

/// Decoding a form or a query turns each `+` into a space. Passing over those spaces would give other bytes.
func refuseSpaces(inBase64 text: [UInt8]) throws(ParseFailure) {
    guard text.offset(of: [.space]) != nil, !text.contains(.lineFeed), !text.contains(UInt8(ascii: "+")) else { return }
    let inner = text.drop { $0 == .space }.reversed().drop { $0 == .space }
    let restored = text.map { $0 == .space ? UInt8(ascii: "+") : $0 }
    guard inner.contains(.space), restored.count.isMultiple(of: 4), Base64.decode(restored) != nil else { return }
    throw ParseFailure(expected: "base64", seen: "spaces where its + signs were, as after decoding a form or a query")
}
