import AttestNetworking
import AttestSupport

/// The rows below a header.
struct CSVKeyRows: KeyRows {
    /// Each sends the reader ahead and back again, and so many mean that the file is not CSV.
    private static let maxStrayQuotes = 100

    private var strayQuotes = 0
    private var lines: LineReader
    private let parser: CSVParser
    private let layout: KeyLayout
    private let fewestFields: Int

    init(_ lines: LineReader, delimiter: UInt8, layout: KeyLayout) {
        self.lines = lines
        parser = CSVParser(delimiter: delimiter)
        self.layout = layout
        fewestFields = (layout.usedPositions.max() ?? 0) + 1
    }

    var remarks: [String] {
        layout.remarks()
    }

    mutating func next() throws(SystemFailure) -> KeyRow? {
        while let first = try lines.next() {
            guard !first.isTooLong else { return first.tooLongRow }
            guard let fields = try record(startingAt: first) else {
                strayQuotes += 1
                guard strayQuotes <= Self.maxStrayQuotes else {
                    throw SystemFailure(
                        "line \(first.number): over \(Self.maxStrayQuotes) rows have a quote that is not closed; save the file as CSV again"
                    )
                }
                return KeyRow(line: first.number, cells: .failure(ToolFailure("a quote opens and is not closed")))
            }
            // Files that were joined repeat their header.
            let isHeader = fields.elementsEqual(layout.names) { $0.elementsEqual($1.utf8) }
            if isHeader || isDecoration(fields) { continue }
            return KeyRow(line: first.number, cells: Result { () throws(ToolFailure) in try cells(of: fields) })
        }
        return nil
    }

    /// An empty row, or the rule, border or count of rows that psql and mysql print.
    private func isDecoration(_ fields: [[UInt8]]) -> Bool {
        if fields.joined().allSatisfy({ $0.isBlank || "+-".utf8.contains($0) }) { return true }
        guard fields.count == 1, fields[0].count < 60 else { return false }
        let words = fields[0].split(separator: .space).map { String(decoding: $0, as: UTF8.self) }
        if words.count == 2, words[0].hasPrefix("("), words[1].hasSuffix(")") {
            return Int(words[0].dropFirst()) != nil
        }
        return words.dropFirst(2).starts(with: ["in", "set"]) && Int(words[0]) != nil
    }

    private func cells(of fields: [[UInt8]]) throws(ToolFailure) -> [KeyField: [UInt8]] {
        guard fits(fields) else {
            throw ToolFailure("expected \(layout.names.count) fields, as in the header, saw \(fields.count)")
        }
        let cells = try layout.cells(of: fields)
        let subject = cells[.subject] ?? []
        guard !["\\N", "NULL"].contains(where: { subject.elementsEqual($0.utf8) }) else {
            throw ToolFailure("subject is missing")
        }
        if subject.contains(UInt8(ascii: "+")), subject.allSatisfy(\.isPrintable),
            String(decoding: subject, as: UTF8.self).contains(/^\d[.,]\d+E\+\d+$/)
        {
            throw ToolFailure("subject \(quoted(subject)) is a number that a spreadsheet has rounded; save it as text")
        }
        return cells
    }

    /// A short row may be a cut one, and would lose its counter or its revocation.
    private func fits(_ fields: [[UInt8]]) -> Bool {
        fields.count >= fewestFields && fields.dropFirst(layout.names.count).allSatisfy(\.isEmpty)
    }

    /// Nil after a stray quote. The lines that it swallowed are then read again, as rows of their own.
    private mutating func record(startingAt first: LineReader.Line) throws(SystemFailure) -> [[UInt8]]? {
        if let fields = parser.record(endingWith: first.bytes) { return try joiningEscapedLines(to: fields) }
        var further: [LineReader.Line] = []
        var size = first.bytes.count
        while size <= LineReader.maxLength, let line = try lines.next() {
            further.append(line)
            size += line.bytes.count + 1
            guard let fields = parser.record(endingWith: line.bytes) else { continue }
            if fits(fields), layout.positions[.subject].map({ fields[$0].contains(.lineFeed) }) == false {
                return fields
            }
            break
        }
        parser.reset()
        lines.giveBack(further)
        return nil
    }

    /// MySQL's INTO OUTFILE keeps a line end within a field, and puts a backslash before it. Only a key or a receipt is
    /// read on in that way, since other text may really end with a backslash.
    private mutating func joiningEscapedLines(to start: [[UInt8]]) throws(SystemFailure) -> [[UInt8]] {
        var fields = start
        var size = 0
        while let cut = fields.last, cut.last == UInt8(ascii: "\\"), isKeyOrReceipt(fields.count - 1),
            size <= LineReader.maxLength, let line = try lines.next()
        {
            guard let more = parser.record(endingWith: line.bytes) else {
                parser.reset()
                lines.giveBack([line])
                break
            }
            size += line.bytes.count + 1
            fields[fields.count - 1] = cut + [.lineFeed] + (more.first ?? [])
            fields += more.dropFirst()
        }
        return fields
    }

    private func isKeyOrReceipt(_ position: Int) -> Bool {
        position == layout.positions[.publicKey] || position == layout.positions[.receipt]
    }
}
