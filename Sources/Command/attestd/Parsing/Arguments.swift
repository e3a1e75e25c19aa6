import AttestNetworking
import AttestSupport
import FoundationEssentials

/// The options that a command was given.
struct Arguments {
    /// Each option that was given, with its values. A flag has the value "true".
    private var values: [String: [String]] = [:]
    private var fromEnvironment: [String: (variable: String, value: String)] = [:]
    private(set) var operand: String?
    /// Whether the operand came after `--`, and so means itself whatever it looks like.
    private(set) var isOperandLiteral = false

    /// Reads `--name value` and `--name=value`. After `--`, an operand may start with a dash.
    init(_ words: ArraySlice<String>, for command: Command) throws(Misuse) {
        var rest = words
        while let word = rest.popFirst() {
            if word == "--" {
                for literal in rest { try takeOperand(literal, for: command) }
                isOperandLiteral = !rest.isEmpty
                break
            }
            if word.hasPrefix("-"), word != "-" {
                try takeOption(word, followedBy: &rest, for: command)
            } else {
                try takeOperand(word, for: command)
            }
        }
        readEnvironment(for: command)
    }

    subscript(name: String) -> String? {
        values[name]?.last ?? fromEnvironment[name]?.value
    }

    /// Every value of an option that may be repeated.
    func all(_ name: String) -> [String] {
        values[name] ?? []
    }

    /// Whether the option was given on the command line, and not only in the environment.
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

    private mutating func takeOperand(_ word: String, for command: Command) throws(Misuse) {
        guard command.operand != nil, operand == nil else { throw Misuse("unexpected argument \(quoted(word))") }
        operand = word
    }

    private mutating func takeOption(_ word: String, followedBy rest: inout ArraySlice<String>, for command: Command)
        throws(Misuse)
    {
        let names = command.options.map(\.name)
        let (name, attachedValue) = Self.split(word)
        guard let option = command.options.first(where: { $0.name == name }) else {
            throw Misuse("unknown option \(quoted(name))\(suggestion(for: name, among: names))")
        }
        var value = attachedValue
        if let placeholder = option.placeholder {
            // A challenge or a key may start with dashes, so only an option's own name means that the value is missing.
            let isOptionNext = rest.first.map { names.contains(Self.split($0).name) } ?? false
            if value == nil, !isOptionNext { value = rest.popFirst() }
            guard value?.isEmpty == false else { throw Misuse("\(name) needs a value: \(placeholder)") }
        } else if value != nil {
            throw Misuse("\(name) takes no value")
        }
        guard !has(name) || option.isRepeatable else { throw Misuse("\(name) is given twice") }
        values[name, default: []].append(value ?? "true")
    }

    private static func split(_ word: String) -> (name: String, value: String?) {
        let parts = word.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
        return (parts[0], parts.dropFirst().first)
    }

    private mutating func readEnvironment(for command: Command) {
        for option in command.options where !has(option.name) {
            guard let variable = option.variable else { continue }
            guard let value = ProcessInfo.processInfo.environment[variable], !value.isEmpty else { continue }
            fromEnvironment[option.name] = (variable, value)
        }
    }

    private func source(of name: String) -> String {
        fromEnvironment[name]?.variable ?? name
    }
}
