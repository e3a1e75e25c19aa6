import AttestServer

// The man page is made from the commands' own help, so it cannot fall behind them.
extension Command {
    /// What the install script calls.
    static let manPageRequest = "--man-page"

    var manPage: String {
        let lines = [
            ".TH ATTESTD 1 \"\" \"attestd \(attestdVersion)\"",
            ".SH NAME", "attestd \\- verify App Attest and DeviceCheck proofs",
            ".SH SYNOPSIS", ".B attestd", "COMMAND [options]",
            ".SH DESCRIPTION", roff(summary), ".PP", roff(details),
            ".SH COMMANDS", manSections(as: name).joined(separator: "\n"),
            ".SH EXIT STATUS",
            "0 for success, 1 for a failure, and 2 for a mistake in the command line or the configuration.",
            ".SH SEE ALSO", "The manual starts at share/doc/attestd/README.md under the prefix, which is usually /usr.",
        ]
        return lines.joined(separator: "\n")
    }

    private func manSections(as path: String) -> [String] {
        if case .group(let commands) = body {
            return commands.flatMap { $0.manSections(as: "\(path) \($0.name)") }
        }
        var lines = [".SS \(roff(usage(as: path)))", roff(summary + ".")]
        if !details.isEmpty { lines += [".PP", roff(details)] }
        for option in options { lines += [".TP", ".B \(roff(option.usage))", roff(option.fullHelp)] }
        return lines
    }
}

/// Escapes what roff would take for a command, a hyphen or an escape.
private func roff(_ text: String) -> String {
    let lines = text.replacing("\\", with: "\\e").replacing("-", with: "\\-").split(separator: "\n")
    return lines.map { "\\&\($0)" }.joined(separator: "\n")
}
