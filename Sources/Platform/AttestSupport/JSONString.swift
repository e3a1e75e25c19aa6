import FoundationEssentials

/// The text as a JSON string, with its quotation marks.
package func jsonString(_ text: String) -> String {
    let encoder = JSONEncoder()
    encoder.outputFormatting = .withoutEscapingSlashes
    return spellingOutInvisibles(
        inJSON: (try? encoder.encode(text)).map { String(decoding: $0, as: UTF8.self) } ?? "null")
}

/// JSON allows characters that steer a terminal, end a line for some readers or reverse the text around them.
package func spellingOutInvisibles(inJSON json: String) -> String {
    guard !json.utf8.allSatisfy(\.isPrintable) else { return json }
    var result = ""
    for scalar in json.unicodeScalars {
        if scalar.isInvisible {
            for unit in scalar.utf16 { result += "\\u" + hex([UInt8(unit >> 8), UInt8(unit & 0xFF)]) }
        } else {
            result.unicodeScalars.append(scalar)
        }
    }
    return result
}
