import AttestCrypto
import AttestSupport

/// A usual way for an app to come to another `clientDataHash` than its backend. The raw values appear in JSON.
package enum HashingMistake: String, CaseIterable, Sendable {
    case decodedFromBase64 = "decoded_from_base64"
    case decodedFromHex = "decoded_from_hex"
    case encodedAsBase64 = "encoded_as_base64"
    case hashedTwice = "hashed_twice"
    case notHashed = "not_hashed"
    case decodedAndNotHashed = "decoded_and_not_hashed"
    case extraNewline = "extra_newline"
    case missingNewline = "missing_newline"

    /// The first one that gives a hash that `fits`.
    init?(given expected: Inspection.Expectations, fits: ([UInt8]) -> Bool) {
        guard let found = Self.allCases.first(where: { $0.hashes(given: expected).contains(where: fits) }) else {
            return nil
        }
        self = found
    }

    private func hashes(given expected: Inspection.Expectations) -> [[UInt8]] {
        guard let data = expected.clientData ?? expected.challenge, expected.clientDataHash == nil else {
            return self == .hashedTwice ? expected.clientDataHash.map { [sha256($0)] } ?? [] : []
        }
        /// All of the data, or the challenge within it.
        func decoded(by decode: ([UInt8]) -> [UInt8]?) -> [[UInt8]] {
            let inPlace = expected.challenge.flatMap { text in decode(text).map { data.replacing(text, with: $0) } }
            return [decode(data), inPlace].compactMap { $0 }
        }
        let fromBase64 = decoded(by: Base64.decode)
        let fromHex = decoded(by: bytes(fromHex:))
        let lineEnds: [[UInt8]] = [[0x0A], [0x0D, 0x0A]]
        return switch self {
        case .decodedFromBase64: fromBase64.map { sha256($0) }
        case .decodedFromHex: fromHex.map { sha256($0) }
        case .encodedAsBase64: [sha256(Array(Base64.encode(data).utf8))]
        case .hashedTwice: [sha256(sha256(data))]
        case .notHashed: [data]
        case .decodedAndNotHashed: fromBase64 + fromHex
        case .extraNewline: lineEnds.map { sha256(data, $0) }
        case .missingNewline:
            lineEnds.filter { data.suffix($0.count) == $0[...] }.map { sha256(data.dropLast($0.count)) }
        }
    }
}
