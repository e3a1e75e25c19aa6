/// Makes untrusted text safe for a message, a log or a terminal: valid UTF-8, in quotes, escaped and cut short.
package func quoted(_ bytes: some Collection<UInt8>, limit: Int = 160) -> String {
    let shown = escaped(String(decoding: bytes.prefix(limit), as: UTF8.self), also: ["\"", "\\"])
    return bytes.count > limit ? "\"\(shown)\"... (\(bytes.count) bytes)" : "\"\(shown)\""
}

package func quoted(_ text: String, limit: Int = 160) -> String {
    quoted(text.utf8, limit: limit)
}

/// Spells out the characters that a reader could not see or that would steer a terminal.
package func escaped(_ text: String, also marked: [Unicode.Scalar] = []) -> String {
    if marked.isEmpty, text.utf8.allSatisfy(\.isPrintable) { return text }
    var result = ""
    for scalar in text.unicodeScalars {
        if marked.contains(scalar) {
            result += "\\\(scalar)"
        } else if scalar.isInvisible {
            result += "\\u{\(String(scalar.value, radix: 16))}"
        } else {
            result.unicodeScalars.append(scalar)
        }
    }
    return result
}

extension Unicode.Scalar {
    var isInvisible: Bool {
        switch properties.generalCategory {
        case .control, .format, .lineSeparator, .paragraphSeparator: true
        case .spaceSeparator: self != " "
        default: false
        }
    }
}
