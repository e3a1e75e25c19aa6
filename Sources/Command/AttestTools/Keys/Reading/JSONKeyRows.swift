import AttestModel
import AttestNetworking
import AttestSupport
import FoundationEssentials

/// One object on each line.
struct JSONKeyRows: KeyRows {
    /// Older versions of jq round a large number, and a subject may be one.
    static let conversion =
        "put each key's object on a line, as this does with jq 1.7 or later: "
        + #"jq -c '.. | objects | select(keys | any(test("pub.*key"; "i")))'"#
    private static let maxRemarks = 50

    private var lines: LineReader
    private let columns: ColumnChoices
    private let decoder = JSONDecoder()
    /// Most lines have the names of the one before.
    private var layout: KeyLayout?
    private var ignoredNames: Set<String> = []
    /// It stops the import, since the lines that follow would all fail for the same cause.
    private var hasDoubtfulColumn = false
    private(set) var remarks: [String] = []

    init(_ lines: LineReader, columns: ColumnChoices) {
        self.lines = lines
        self.columns = columns
    }

    mutating func next() throws(SystemFailure) -> KeyRow? {
        while let line = try lines.next() {
            guard !line.isTooLong else { return line.tooLongRow }
            if line.bytes.allSatisfy(\.isBlank) { continue }
            do {
                return try row(in: line)
            } catch {
                guard !hasDoubtfulColumn else { throw SystemFailure("line \(line.number): \(error)") }
                return KeyRow(line: line.number, cells: .failure(error))
            }
        }
        return nil
    }

    private mutating func row(in line: LineReader.Line) throws(ToolFailure) -> KeyRow {
        let json = line.bytes
        guard String(validating: json, as: UTF8.self) != nil else { throw ToolFailure("the line is not UTF-8") }
        try checkCostOfDecoding(json)
        guard var object = try? decoder.decode(FlatObject.Row.self, from: Data(json)).object else {
            throw ToolFailure("expected one whole JSON object, saw \(quoted(json, limit: 40))")
        }
        if let format = object.members.removeValue(forKey: "format"), !columns.ignores("format"),
            !format.utf8.elementsEqual("\(KeyJSON.exportFormat)".utf8)
        {
            throw ToolFailure("format \(quoted(format)) needs a later attestd, or --ignore-column format")
        }
        guard object.members[PolicyLine.marker] == nil else {
            return KeyRow(line: line.number, cells: .success([:]), policy: try PolicyLine.read(json))
        }
        guard object.members[SubjectRecordJSON.marker] == nil else {
            return KeyRow(line: line.number, cells: .success([:]), subjectRecord: try SubjectRecordJSON.read(json))
        }
        return KeyRow(line: line.number, cells: .success(try cells(of: object)))
    }

    private mutating func cells(of object: FlatObject) throws(ToolFailure) -> [KeyField: [UInt8]] {
        let current = try layout(of: object.members.keys.sorted())
        for (field, position) in current.positions where object.compoundNames.contains(current.names[position]) {
            if field.holdsBytes, object.members[current.names[position]] != "" { continue }
            throw ToolFailure("\(field.rawValue): expected one value, saw a list or an object")
        }
        if let (field, name) = columns.names.first(where: { current.positions[$0.key] == nil }) {
            throw ToolFailure("the line has no \(quoted(name)) for \(field.rawValue)")
        }
        return try current.cells(of: current.names.map { Array(object.members[$0, default: ""].utf8) })
    }

    private mutating func layout(of names: [String]) throws(ToolFailure) -> KeyLayout {
        if let layout, layout.names == names { return layout }
        var new = try KeyLayout(names, columns: columns)
        do {
            try new.findStates(columns: columns)
        } catch {
            hasDoubtfulColumn = true
            throw error
        }
        layout = new
        remarks += takeRemarks(on: new).filter { !remarks.contains($0) }
        return new
    }

    /// A file may have other names on every line, so the list of them ends. A missing counter is reported even then.
    private mutating func takeRemarks(on layout: KeyLayout) -> [String] {
        guard remarks.count < Self.maxRemarks else {
            return ["any further members that are ignored are not listed", layout.remarkOnCounter].compactMap { $0 }
        }
        defer { ignoredNames.formUnion(layout.ignoredNames) }
        return layout.remarks(known: ignoredNames)
    }
}
