extension Command {
    /// `path` is the command as it is typed, such as `attestd config check`.
    func help(as path: String) -> String {
        var sections = [summary]
        let flags = options.map { ($0.usage, $0.fullHelp) }
        if case .group(let commands) = body {
            sections.append("Usage: \(path) COMMAND [options]")
            sections.append("Commands:\n" + Self.table(commands.map { ($0.name, $0.summary) }))
        } else {
            sections.append("Usage: \(usage(as: path))")
        }
        sections.append("Options:\n" + Self.table(flags + [("-h, --help", "Show this help")]))
        return (sections + [details]).filter { !$0.isEmpty }.joined(separator: "\n\n")
    }

    func usage(as path: String) -> String {
        "\(path) [options]" + (operand.map { " [\($0)]" } ?? "")
    }

    private static func table(_ rows: [(String, String)]) -> String {
        let width = rows.map(\.0.count).max() ?? 0
        return rows.map { "  \($0)\(String(repeating: " ", count: width - $0.count))  \($1)" }.joined(separator: "\n")
    }
}

extension Option {
    /// Such as `--config FILE`.
    var usage: String {
        placeholder.map { "\(name) \($0)" } ?? name
    }

    /// The help, with the environment variable if there is one.
    var fullHelp: String {
        variable.map { "\(help) [\($0)]" } ?? help
    }
}
