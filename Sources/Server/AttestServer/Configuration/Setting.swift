import AttestNetworking
import AttestSupport

/// One value in the configuration, which knows where it stands and so can say what is wrong with it.
struct Setting {
    struct Source {
        let file: String
        let environment: [String: String]
        let files: ConfigurationFiles
    }

    let yaml: YAML
    /// Such as `apps[0].counter_window`.
    let name: String
    let source: Source

    func problem(_ text: String) -> ConfigurationError {
        ConfigurationError(file: source.file, line: yaml.line, setting: name, text)
    }

    func mismatch(_ expected: String) -> ConfigurationError {
        let seen =
            switch yaml.value {
            case .null: "nothing"
            case .list: "a list"
            case .mapping: "a group of settings"
            // The value is shown before expansion, which keeps a secret from the environment out of the message.
            // Text with an @ may be a URL with a password.
            case .scalar(let text): text.contains("@") ? "other text" : quoted(text)
            }
        return problem("expected \(expected), saw \(seen)")
    }

    /// The value as `parse` reads it.
    func value<Value>(_ expected: String, _ parse: (String) -> Value?) throws(ConfigurationError) -> Value {
        guard case .scalar(let written) = yaml.value, let value = parse(try expand(written)) else {
            throw mismatch(expected)
        }
        return value
    }

    func text() throws(ConfigurationError) -> String {
        try value("some text") { $0.isEmpty || $0.contains("\0") ? nil : $0 }
    }

    func flag() throws(ConfigurationError) -> Bool {
        try value("true or false", truthValue)
    }

    func integer<Number: FixedWidthInteger>(in range: ClosedRange<Number> = 0...Number.max) throws(ConfigurationError)
        -> Number
    {
        try value("a whole number from \(range.lowerBound) to \(range.upperBound)") { text in
            Number(text.trimmed.filter { $0 != "_" }).flatMap { range.contains($0) ? $0 : nil }
        }
    }

    func percent() throws(ConfigurationError) -> Double {
        try value("a percentage from 0 to 100") { percentage(in: $0) }
    }

    func duration(in range: ClosedRange<Duration>) throws(ConfigurationError) -> Duration {
        try value(Duration.expectation(range)) { Duration(text: $0, in: range) }
    }

    func endpoint() throws(ConfigurationError) -> Endpoint {
        try value("host:port, such as 127.0.0.1:50051") { Endpoint(hostAndPort: $0.trimmed) }
    }

    /// A relative path starts at the configuration file's folder.
    func path() throws(ConfigurationError) -> String {
        let path = try text()
        guard !path.hasPrefix("~") else { throw problem("~ is not expanded here: write ${HOME} or a full path") }
        return Files.resolve(path, from: Files.folder(of: source.file))
    }

    /// What `parse` makes of a value that no message may quote.
    func secret<Value>(_ parse: (String) throws -> Value) throws(ConfigurationError) -> Value {
        let text = try value("some text") { $0 }
        do {
            return try parse(text)
        } catch {
            throw problem("\(error)")
        }
    }

    /// What `parse` makes of the text of the file that the setting names.
    func file<Value>(_ parse: (String) throws -> Value) throws(ConfigurationError) -> Value {
        let file = try path()
        do {
            return try parse(Files.text(of: source.files.read(file)))
        } catch let failure as SystemFailure {
            throw problem(failure.description)
        } catch {
            throw problem("\(escaped(file)): \(error)")
        }
    }

    func choice<Value>(of options: [(key: String, value: Value)]) throws(ConfigurationError) -> Value {
        try value("one of " + options.map(\.key).joined(separator: ", ")) { text in
            options.first { $0.key.lowercased() == text.trimmed.lowercased() }?.value
        }
    }

    /// A list of at least one of the options.
    func choices<Value>(of options: [(key: String, value: Value)]) throws(ConfigurationError) -> [Value] {
        let items = try list()
        guard !items.isEmpty else {
            throw problem("needs at least one of \(options.map(\.key).joined(separator: ", "))")
        }
        return try items.map { (item) throws(ConfigurationError) in try item.choice(of: options) }
    }

    func list() throws(ConfigurationError) -> [Setting] {
        guard case .list(let items) = yaml.value else {
            throw mismatch("a list, as [a, b] or with a dash before each item")
        }
        return items.enumerated().map { Setting(yaml: $1, name: "\(name)[\($0)]", source: source) }
    }

    /// A list, where a single value counts as a list of one.
    func listOrOne() throws(ConfigurationError) -> [Setting] {
        if case .scalar = yaml.value { [self] } else { try list() }
    }

    /// Replaces each `${NAME}`. A value is never searched again, so what the environment holds stays text.
    private func expand(_ written: String) throws(ConfigurationError) -> String {
        var result = ""
        var rest = written[...]
        while let opening = rest.firstRange(of: "${") {
            guard let closing = rest[opening.upperBound...].firstIndex(of: "}") else {
                throw problem("a ${ is never closed")
            }
            let variable = String(rest[opening.upperBound..<closing])
            guard let value = source.environment[variable] else {
                throw problem("the environment variable \(quoted(variable)) is not set")
            }
            result += rest[..<opening.lowerBound] + value
            rest = rest[closing...].dropFirst()
        }
        return result + rest
    }
}
