import AttestEncoding
import FoundationEssentials

/// Fixed messages with fields: JSON lines, or readable text on a terminal.
package struct Log: Sendable {
    package typealias Fields = KeyValuePairs<String, String>

    package enum Format: Sendable {
        case json
        case text
    }

    package static let standardError = Log(format: Console.error.isTerminal ? .text : .json) { Console.error.write($0) }

    package static let silent = Log(format: .json) { _ in }

    private let format: Format
    private let writeLine: @Sendable (String) -> Void

    package init(format: Format, writeLine: @escaping @Sendable (String) -> Void) {
        self.format = format
        self.writeLine = writeLine
    }

    package func info(_ message: StaticString, _ fields: Fields = [:], and more: Fields = [:]) {
        write("info", message, Array(fields) + more)
    }

    package func warning(_ message: StaticString, _ fields: Fields = [:]) {
        write("warning", message, Array(fields))
    }

    package func error(_ message: StaticString, _ fields: Fields = [:]) {
        write("error", message, Array(fields))
    }

    private func write(_ level: String, _ message: StaticString, _ fields: [Fields.Element]) {
        let time = Date().preciseRFC3339
        switch format {
        case .json:
            let members = [("time", time), ("level", level), ("message", "\(message)")] + fields.map { ($0, $1) }
            writeLine("{" + members.map { "\(Self.json($0)):\(Self.json($1))" }.joined(separator: ",") + "}")
        case .text:
            let details = fields.map { " \($0)=\(quoted($1, limit: 2000))" }.joined()
            writeLine("\(time) \(level.uppercased()) \(message)\(details)")
        }
    }

    private static func json(_ text: String) -> String {
        let encoder = JSONEncoder()
        encoder.outputFormatting = .withoutEscapingSlashes
        // JSON allows DEL and the C1 controls as they are, but a terminal that shows the log would obey them.
        let encoded = (try? encoder.encode(text)).map { String(decoding: $0, as: UTF8.self) } ?? "null"
        return encoded.unicodeScalars.map {
            (0x7F...0x9F).contains($0.value) ? "\\u00\(hex([UInt8($0.value)]))" : "\($0)"
        }
        .joined()
    }
}
