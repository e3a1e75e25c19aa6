extension Command {
    /// `path` is the command as it is typed, such as `attestd config check`.
    func help(as path: String) -> String {
        var sections = [summary]
        let flags = options.map { option in
            (
                [option.name, option.placeholder].compactMap { $0 }.joined(separator: " "),
                option.help + (option.variable.map { " [\($0)]" } ?? "")
            )
        }
        if case .group(let commands) = body {
            sections.append("Usage: \(path) COMMAND [options]")
            sections.append("Commands:\n" + Self.table(commands.map { ($0.name, $0.summary) }))
        } else {
            sections.append("Usage: \(path) [options]\(operand.map { " [\($0)]" } ?? "")")
        }
        sections.append("Options:\n" + Self.table(flags + [("-h, --help", "Show this help")]))
        return (sections + [details]).filter { !$0.isEmpty }.joined(separator: "\n\n")
    }

    private static func table(_ rows: [(String, String)]) -> String {
        let width = rows.map(\.0.count).max() ?? 0
        return rows.map { "  \($0)\(String(repeating: " ", count: width - $0.count))  \($1)" }.joined(separator: "\n")
    }
}
