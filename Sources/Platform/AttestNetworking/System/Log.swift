import AttestSupport
import FoundationEssentials
import Glibc

/// Fixed messages with fields: JSON lines, or readable text on a terminal. No method blocks.
package struct Log: Sendable {
    package typealias Fields = KeyValuePairs<String, String>

    package enum Format: Sendable {
        case json
        case text
    }

    package static let standardError = Log(
        format: Console.error.isTerminal ? .text : .json, writer: LogWriter(to: STDERR_FILENO))

    package static let silent = Log(format: .json, writer: nil)

    private let format: Format
    /// Nil for a log that keeps nothing.
    package let writer: LogWriter?

    package init(format: Format, writer: LogWriter?) {
        self.format = format
        self.writer = writer
    }

    package func info(_ message: StaticString, _ fields: Fields = [:]) {
        writer?.add(line("info", message, Array(fields)), mayDrop: true)
    }

    package func warning(_ message: StaticString, _ fields: Fields = [:]) {
        writer?.add(line("warning", message, Array(fields)), mayDrop: true)
    }

    package func error(_ message: StaticString, _ fields: Fields = [:]) {
        writer?.add(line("error", message, Array(fields)), mayDrop: true)
    }

    /// A line that is kept however far behind the reader is.
    package func audit(_ message: StaticString, _ fields: [Fields.Element]) {
        writer?.add(line("info", message, fields), mayDrop: false)
    }

    func line(_ level: String, _ message: StaticString, _ fields: [Fields.Element]) -> String {
        let time = Date().preciseRFC3339
        switch format {
        case .json:
            let members = [("time", time), ("level", level), ("message", "\(message)")] + fields.map { ($0, $1) }
            return "{" + members.map { "\(jsonString($0)):\(jsonString($1))" }.joined(separator: ",") + "}"
        case .text:
            let details = fields.map { " \($0)=\(quoted($1, limit: 2000))" }.joined()
            return "\(time) \(level.uppercased()) \(message)\(details)"
        }
    }
}
