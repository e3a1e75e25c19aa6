import AttestSupport

/// The names in a header or a JSON object, and the fields that they stand for.
struct KeyLayout {
    private static let maxListedNames = 20

    let names: [String]
    let positions: [KeyField: Int]
    private var states: [StateColumn] = []

    init(_ names: [String], columns: ColumnChoices) throws(ToolFailure) {
        guard !names.contains(where: \.hasLongRunOfMarks) else {
            throw ToolFailure("the name of a column: \(String.longRunOfMarks)")
        }
        self.names = names
        positions = try KeyField.positions(among: names, columns: columns)
    }

    /// It is a step of its own, since a title above the header may have any words.
    mutating func findStates(columns: ColumnChoices) throws(ToolFailure) {
        for (position, name) in names.enumerated() where !columns.ignores(name) {
            let field = positions.first { $0.value == position }?.key
            let meaning = field == nil ? try StateColumn.meaning(of: name) : field == .active ? .active : nil
            if let meaning { states.append(StateColumn(name: name, position: position, meaning: meaning)) }
        }
    }

    var usedPositions: [Int] {
        positions.values + states.map(\.position)
    }

    var ignoredNames: [String] {
        let used = Set(usedPositions)
        return names.enumerated().filter { !$1.isEmpty && !used.contains($0) }.map(\.element)
    }

    /// What a reader should know of how the file is taken, leaving out the ignored names that are `known`.
    func remarks(known: Set<String> = []) -> [String] {
        [remarkOnIgnoredNames(known: known), remarkOnCounter].compactMap { $0 }
    }

    var remarkOnCounter: String? {
        guard positions[.counter] == nil else { return nil }
        return "there is no counter, so each key starts from 0 and its old assertions can verify again; "
            + "if the counter has another name, give --column counter=NAME"
    }

    private func remarkOnIgnoredNames(known: Set<String>) -> String? {
        let ignored = ignoredNames.filter { !known.contains($0) }
        guard !ignored.isEmpty else { return nil }
        let listed = ignored.prefix(Self.maxListedNames).map { quoted($0) }
        let rest = ignored.count > listed.count ? ", and \(grouped(ignored.count - listed.count)) more" : ""
        return "ignoring \(listed.joined(separator: ", "))\(rest)"
    }

    func cells(of values: [[UInt8]]) throws(ToolFailure) -> [KeyField: [UInt8]] {
        var cells = positions.mapValues { values[$0] }
        for state in states { try state.apply(values[state.position], to: &cells) }
        return cells
    }
}
