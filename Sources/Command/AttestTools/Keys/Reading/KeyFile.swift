import AttestModel
import AttestNetworking
import AttestSupport

/// One key's fields as text, or why the line has none.
struct KeyRow {
    let line: Int
    let cells: Result<[KeyField: [UInt8]], ToolFailure>
    /// One of these is set, in place of any cells, on a line of `keys export` that is not a key.
    var subjectRecord: SubjectRecord?
    var policy: PolicyLine?
}

protocol KeyRows {
    /// Those of the rows so far. The list only grows.
    var remarks: [String] { get }
    mutating func next() throws(SystemFailure) -> KeyRow?
}

/// Tells JSON Lines from CSV by the content, and skips a title above either.
func keyRows(in lines: consuming LineReader, columns: ColumnChoices = ColumnChoices()) throws -> (any KeyRows)? {
    var nearest: (layout: KeyLayout, line: Int)?
    var hasText = false
    while let line = try lines.next(), line.number <= 100 {
        let text = line.bytes.drop(while: \.isBlank)
        if line.number == 1, let format = binaryFormat(of: line.bytes) {
            throw ToolFailure("it is \(format), and not CSV or JSON Lines")
        }
        if isStartOfDocument(text) { throw ToolFailure("it is one JSON document; \(JSONKeyRows.conversion)") }
        if text.first == UInt8(ascii: "{") {
            lines.giveBack([line])
            return JSONKeyRows(lines, columns: columns)
        }
        hasText = hasText || !text.isEmpty
        for delimiter in CSVParser.delimiters {
            let names = CSVParser(delimiter: delimiter).record(endingWith: line.bytes) ?? []
            var layout = try KeyLayout(names.map { String(decoding: $0, as: UTF8.self) }, columns: columns)
            if layout.positions[.subject] != nil, layout.positions[.publicKey] != nil {
                if let (field, name) = columns.names.first(where: { layout.positions[$0.key] == nil }) {
                    throw ToolFailure("line \(line.number): the header has no \(quoted(name)) for \(field.rawValue)")
                }
                try layout.findStates(columns: columns)
                return CSVKeyRows(lines, delimiter: delimiter, layout: layout)
            }
            if layout.positions.count > nearest?.layout.positions.count ?? 0 { nearest = (layout, line.number) }
        }
    }
    guard hasText else { return nil }
    guard let (layout, line) = nearest else {
        throw ToolFailure("none of the first 100 lines is a header with subject and public_key, or a JSON object")
    }
    let missing = layout.positions[.subject] == nil ? KeyField.subject : .publicKey
    throw ToolFailure(
        "line \(line): the header has no \(missing.rawValue), only "
            + layout.names.prefix(20).map { quoted($0, limit: 40) }.joined(separator: ", "))
}

/// An array of objects, an indented object, or the answer to a scan of DynamoDB.
private func isStartOfDocument(_ line: ArraySlice<UInt8>) -> Bool {
    let start = String(decoding: line.prefix(100).filter { !$0.isBlank }, as: UTF8.self)
    return ["{", "["].contains(start) || ["[{", #"{"Items":["#].contains(where: start.hasPrefix)
}

private func binaryFormat(of start: [UInt8]) -> String? {
    let signatures: KeyValuePairs<String, [UInt8]> = [
        "compressed with gzip": [0x1F, 0x8B], "a workbook or a ZIP archive": [0x50, 0x4B, 3, 4],
        "an Excel workbook": [0xD0, 0xCF, 0x11, 0xE0],
    ]
    return signatures.first { start.starts(with: $0.value) }?.key
}

extension LineReader.Line {
    var tooLongRow: KeyRow {
        KeyRow(line: number, cells: .failure(ToolFailure("the line is longer than \(LineReader.maxLength) bytes")))
    }
}
