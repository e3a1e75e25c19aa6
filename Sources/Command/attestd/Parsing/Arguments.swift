import AttestNetworking
import AttestSupport
import FoundationEssentials

/// The options that a command was given.
struct Arguments {
    private var values: [String: String] = [:]
    private var repeatedValues: [String: [String]] = [:]
    private var fromEnvironment: [String: (variable: String, value: String)] = [:]
    private(set) var operand: String?
    /// Whether the operand came after `--`, and so means itself whatever it looks like.
    private(set) var isOperandLiteral = false

    /// Reads `--name value` and `--name=value`. After `--`, an operand may start with a dash.
    init(_ words: ArraySlice<String>, for command: Command) throws(Misuse) {
        var words = words
        var hasOptionsEnded = false
        while let word = words.popFirst() {
            if word == "--", !hasOptionsEnded {
                hasOptionsEnded = true
                continue
            }
            guard word.hasPrefix("-"), word != "-", !hasOptionsEnded else {
                guard command.operand != nil, operand == nil else {
                    throw Misuse("unexpected argument \(quoted(word))")
                }
                operand = word
                isOperandLiteral = hasOptionsEnded
                continue
            }
            let parts = word.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
            guard let option = command.options.first(where: { $0.name == parts[0] }) else {
                throw Misuse(
                    "unknown option \(quoted(parts[0]))\(suggestion(for: parts[0], among: command.options.map(\.name)))"
                )
            }
            var value = parts.dropFirst().first
            if let placeholder = option.placeholder {
                // A challenge or a key may start with dashes, so only an option's own name means that the value is missing.
                let isOptionNext = command.options.contains { $0.name == words.first?.prefix { $0 != "=" } ?? "" }
                if value == nil, !isOptionNext { value = words.popFirst() }
                guard value?.isEmpty == false else { throw Misuse("\(option.name) needs a value: \(placeholder)") }
            } else if value != nil {
                throw Misuse("\(option.name) takes no value")
            }
            guard values[option.name] == nil || option.isRepeatable else {
                throw Misuse("\(option.name) is given twice")
            }
            if let value { repeatedValues[option.name, default: []].append(value) }
            values[option.name] = value ?? "true"
        }
        for option in command.options where values[option.name] == nil {
            guard let name = option.variable, let value = ProcessInfo.processInfo.environment[name], !value.isEmpty
            else { continue }
            fromEnvironment[option.name] = (name, value)
        }
    }

    subscript(name: String) -> String? {
        values[name] ?? fromEnvironment[name]?.value
    }

    /// Whether the option was given on the command line, and not only in the environment.
    /// Every value of an option that may be repeated.
    func all(_ name: String) -> [String] {
        repeatedValues[name] ?? []
    }

    func has(_ name: String) -> Bool {
        values[name] != nil
    }

    func value<Value>(_ name: String, _ expected: String, _ parse: (String) -> Value?) throws(Misuse) -> Value? {
        guard let text = self[name] else { return nil }
        guard let value = parse(text) else {
            throw Misuse("\(source(of: name)): expected \(expected), saw \(quoted(text))")
        }
        return value
    }

    /// What `parse` makes of the text of the file that the option names.
    func file<Value>(_ name: String, _ parse: (String) throws -> Value) throws(Misuse) -> Value? {
        do {
            return try self[name].map { try parse(Files.readText($0)) }
        } catch {
            throw Misuse("\(source(of: name)): \(error)")
        }
    }

    func integer(_ name: String, in range: ClosedRange<Int>) throws(Misuse) -> Int? {
        try value(name, "a whole number from \(range.lowerBound) to \(range.upperBound)") { text in
            Int(text.filter { $0 != "_" }).flatMap { range.contains($0) ? $0 : nil }
        }
    }

    func choice<Value>(_ name: String, of values: [Value], named: (Value) -> String) throws(Misuse) -> Value? {
        try value(name, "one of " + values.map(named).joined(separator: ", ")) { text in
            values.first { named($0) == text.lowercased() }
        }
    }

    func instant(_ name: String) throws(Misuse) -> Date? {
        try value(name, "an RFC 3339 time, such as 2026-04-21T18:13:17Z") { Date(rfc3339: $0.utf8) }
    }

    func percent(_ name: String) throws(Misuse) -> Double? {
        try value(name, "a percentage from 0 to 100", percentage)
    }

    func truth(_ name: String) throws(Misuse) -> Bool? {
        try value(name, "true or false") { ["1": true, "0": false][$0] ?? truthValue(of: $0) }
    }

    func duration(_ name: String, in range: ClosedRange<Duration>) throws(Misuse) -> Duration? {
        try value(name, Duration.expectation(range)) { Duration(text: $0, in: range) }
    }

    func endpoint(_ name: String) throws(Misuse) -> Endpoint? {
        try value(name, "host:port, such as 127.0.0.1:50051") { Endpoint(hostAndPort: $0) }
    }

    private func source(of name: String) -> String {
        fromEnvironment[name]?.variable ?? name
    }
}
