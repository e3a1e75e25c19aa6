/// A command or a group of commands: what `--help` says of it, and what it does.
struct Command {
    enum Body {
        case action((Arguments) throws -> Void)
        case group([Command])
    }

    let name: String
    let summary: String
    var details = ""
    var options: [Option] = []
    /// What one argument without a flag stands for, if the command takes one.
    var operand: String?
    let body: Body
}

struct Option {
    let name: String
    /// Such as `FILE`. Nil for a flag that takes no value.
    let placeholder: String?
    /// The environment variable that counts when the option is not given.
    let variable: String?
    let isRepeatable: Bool
    let help: String

    init(
        _ name: String, _ placeholder: String? = nil, variable: String? = nil, isRepeatable: Bool = false, help: String
    ) {
        self.isRepeatable = isRepeatable
        self.variable = variable
        self.name = name
        self.placeholder = placeholder
        self.help = help
    }
}

/// A command line that cannot be followed.
struct Misuse: Error {
    let problem: String

    init(_ problem: String) {
        self.problem = problem
    }
}

/// A failure that the command has already reported in its own way.
struct ReportedFailure: Error {}
