import AttestSupport
import FoundationEssentials

/// One line, with keys in snake case and in a fixed order.
func jsonLine(_ value: some Encodable) throws -> String {
    let encoder = JSONEncoder()
    encoder.keyEncodingStrategy = .convertToSnakeCase
    encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
    return spellingOutInvisibles(inJSON: String(decoding: try encoder.encode(value), as: UTF8.self))
}

/// Indented, with its columns lined up.
func table(_ rows: [[String]], numericFrom: Int = .max) -> String {
    let widths = rows[0].indices.map { column in rows.map(\.[column].count).max() ?? 0 }
    return rows.map { row in
        let cells = row.enumerated().map { column, cell in
            let padding = String(repeating: " ", count: widths[column] - cell.count)
            return column >= numericFrom ? padding + cell : cell + padding
        }
        return "  " + cells.joined(separator: "  ").trimmed
    }.joined(separator: "\n")
}
