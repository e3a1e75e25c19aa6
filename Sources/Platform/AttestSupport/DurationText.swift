extension Duration {
    private static let units: [(name: String, milliseconds: Int64)] = [
        ("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1),
    ]

    /// Reads `500ms`, `1.5s` or `1h 30m`. A number without a unit is ambiguous, and refused.
    package init?(text: String) {
        var rest = text[...].drop(while: \.isWhitespace)
        var total = 0.0
        repeat {
            let number = rest.prefix { $0.isNumber || $0 == "." }
            rest = rest[number.endIndex...].drop(while: \.isWhitespace)
            let name = rest.prefix(while: \.isLetter)
            rest = rest[name.endIndex...].drop(while: \.isWhitespace)
            guard let amount = Double(number), let unit = Self.units.first(where: { $0.name == name }) else {
                return nil
            }
            total += amount * Double(unit.milliseconds)
        } while !rest.isEmpty
        guard let milliseconds = Int64(exactly: total.rounded()) else { return nil }
        self = .milliseconds(milliseconds)
    }

    package init?(text: String, in range: ClosedRange<Duration>) {
        guard let duration = Duration(text: text), range.contains(duration) else { return nil }
        self = duration
    }

    /// What to ask for when that fails.
    package static func expectation(_ range: ClosedRange<Duration>) -> String {
        "a duration with a unit (ms, s, m, h or d) from \(range.lowerBound.text) to \(range.upperBound.text)"
    }

    /// The form that `init(text:)` reads, such as `1h30m`.
    package var text: String {
        var rest = wholeMilliseconds
        var result = ""
        for unit in Self.units where rest >= unit.milliseconds {
            result += "\(rest / unit.milliseconds)\(unit.name)"
            rest %= unit.milliseconds
        }
        return result.isEmpty ? "0s" : result
    }

    package var wholeMilliseconds: Int64 {
        components.seconds * 1000 + components.attoseconds / 1_000_000_000_000_000
    }

    package var inSeconds: Double {
        Double(components.seconds) + Double(components.attoseconds) / 1e18
    }
}
