import AttestSupport

/// A group of settings whose names have been checked.
struct Section {
    private let owner: Setting
    private var settings: [String: Setting] = [:]

    init(_ owner: Setting, allowing names: [String]) throws(ConfigurationError) {
        self.owner = owner
        if case .null = owner.yaml.value { return }
        try add(entriesOf: owner, allowing: names)
    }

    subscript(name: String) -> Setting? {
        settings[name]
    }

    /// A group or a list. Unlike a single value, it may be left empty, as when its lines are commented out.
    func group(_ name: String) -> Setting? {
        if case .null = settings[name]?.yaml.value { nil } else { settings[name] }
    }

    func required(_ name: String) throws(ConfigurationError) -> Setting {
        guard let setting = group(name) else {
            throw (settings[name] ?? child(name, owner.yaml)).problem("is required")
        }
        return setting
    }

    /// Settings that are already present win, as YAML's merge key `<<` asks.
    private mutating func add(entriesOf group: Setting, allowing names: [String]) throws(ConfigurationError) {
        guard case .mapping(let entries) = group.yaml.value else {
            throw group.mismatch("a group of settings, each as name: value")
        }
        var lines: [String: Int] = [:]
        var merged: [Setting] = []
        for (key, value) in entries {
            guard case .scalar(let name) = key.value else { throw child("", key).mismatch("the name of a setting") }
            if let first = lines[name] {
                throw child(name, key).problem("is set twice, here and on line \(first)")
            }
            lines[name] = key.line
            guard name != "<<" else {
                let others = child("", value)
                merged = (try? others.list()) ?? [others]
                continue
            }
            guard names.contains(name) else {
                throw child(name, key).problem("is not a setting\(Self.hint(for: name, among: names))")
            }
            // A group starts on the line after its name, which is not the line to point at.
            settings[name] = settings[name] ?? child(name, YAML(line: key.line, value: value.value))
        }
        for other in merged { try add(entriesOf: other, allowing: names) }
    }

    private func child(_ name: String, _ yaml: YAML) -> Setting {
        let path = [owner.name, escaped(String(name.prefix(80)))].filter { !$0.isEmpty }.joined(separator: ".")
        return Setting(yaml: yaml, name: path, source: owner.source)
    }

    private static func hint(for name: String, among names: [String]) -> String {
        let nearest = suggestion(for: name, among: names)
        return nearest.isEmpty ? " here; the settings are \(names.joined(separator: ", "))" : nearest
    }
}
