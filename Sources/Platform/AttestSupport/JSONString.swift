import FoundationEssentials

/// The text as a JSON string, with its quotation marks.
package func jsonString(_ text: String) -> String {
    let encoder = JSONEncoder()
    encoder.outputFormatting = .withoutEscapingSlashes
    let encoded = (try? encoder.encode(text)).map { String(decoding: $0, as: UTF8.self) } ?? "null"
    // JSON allows DEL and the C1 controls as they are, but a terminal that shows the text would obey them.
    let pieces = encoded.unicodeScalars.map { scalar in
        (0x7F...0x9F).contains(scalar.value) ? "\\u00\(hex([UInt8(scalar.value)]))" : "\(scalar)"
    }
    return pieces.joined()
}
