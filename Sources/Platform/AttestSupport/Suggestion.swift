/// ` (did you mean "x"?)` if one of the candidates is a likely target of the typing mistake, and otherwise nothing.
package func suggestion(for typed: String, among candidates: [String]) -> String {
    let letters = Array(typed.lowercased().utf8.prefix(64))
    let nearest = candidates.map { (name: $0, distance: editDistance(letters, Array($0.lowercased().utf8))) }
        .min { $0.distance < $1.distance }
    guard let nearest, nearest.distance <= max(2, letters.count / 4) else { return "" }
    return " (did you mean \"\(nearest.name)\"?)"
}

private func editDistance(_ source: [UInt8], _ target: [UInt8]) -> Int {
    var row = Array(0...target.count)
    for letter in source {
        var next = [row[0] + 1]
        for (column, other) in target.enumerated() {
            next.append(min(row[column] + (letter == other ? 0 : 1), row[column + 1] + 1, next[column] + 1))
        }
        row = next
    }
    return row[target.count]
}
