import AttestModel
import AttestTools

// The commands under `attestd keys` that are about subjects.
extension Command {
    static var keysExplain: Command {
        forSubject("explain", "Say why a subject is or is not rejected") { arguments in
            let (client, app, subject) = try arguments.target(assumesInstallation: true)
            try client.explain(subject, in: app, asJSON: arguments.has("--json"))
        }
    }

    static func keysBlock(lifts: Bool) -> Command {
        let name = lifts ? "unblock" : "block"
        let summary = lifts ? "Lift a subject's block" : "Deny all of a subject's requests, in shadow mode too"
        let reach = Option.installations("Every installation of this account, now and later")
        return forSubject(name, summary, options: lifts ? [.note] : reach + [.note]) { arguments in
            let (client, app, subject) = try arguments.target(assumesInstallation: false)
            let request = BlockSubjectRequest(
                app: app, subject: subject, lifts: lifts, note: arguments["--note"] ?? "",
                withInstallations: try arguments.includesInstallations())
            try client.block(request, asJSON: arguments.has("--json"))
        }
    }

    static var keysBlocks: Command {
        Command(
            name: "blocks", summary: "List who is blocked, when, by whom and why",
            details: "It leaves out any block that was stored without a name.",
            options: ServerClient.options,
            body: .action { arguments in
                let (client, app) = try ServerClient.withApp(arguments)
                try client.listBlocks(of: app, asJSON: arguments.has("--json"))
            })
    }

    static var keysExempt: Command {
        let options = [
            Option("--for", "DURATION", help: "How long, such as 30d, and at most 365d"),
            Option("--end", help: "End the exemption now"), .note,
        ]
        return forSubject(
            "exempt", "Serve a subject and its installations without a proof for a time", options: options
        ) { arguments in
            let duration = try arguments.duration("--for", in: .seconds(1)...ExemptSubjectRequest.longestDuration)
            guard (duration == nil) == arguments.has("--end") else { throw Misuse("give either --for or --end") }
            let (client, app, subject) = try arguments.target(assumesInstallation: true)
            let request = ExemptSubjectRequest(
                app: app, subject: subject, duration: duration ?? .zero, note: arguments["--note"] ?? "")
            try client.exempt(request, asJSON: arguments.has("--json"))
        }
    }

    static var keysDelete: Command {
        let reach = Option.installations("Each installation that no other account has used")
        return forSubject("delete", "Erase a subject's keys, receipts, links and failures", options: reach) {
            arguments in
            let (client, app, subject) = try arguments.target(assumesInstallation: false)
            let request = DeleteSubjectRequest(
                app: app, subject: subject, withInstallations: try arguments.includesInstallations())
            try client.delete(request, asJSON: arguments.has("--json"))
        }
    }

    static func forSubject(
        _ name: String, _ summary: String, options: [Option] = [], action: @escaping (Arguments) throws -> Void
    ) -> Command {
        Command(
            name: name, summary: summary,
            details: "SUBJECT is an account, or an installation's UUID as its app shows it.",
            options: options + ServerClient.options, operand: "SUBJECT", body: .action(action))
    }
}

extension Option {
    static var note: Option {
        Option("--note", "TEXT", help: "Why, for the audit log")
    }

    fileprivate static func installations(_ which: String) -> [Option] {
        [
            Option("--with-installations", help: "\(which). This is the default"),
            Option("--without-installations", help: "Leave the account's installations alone"),
        ]
    }
}

extension Arguments {
    fileprivate func includesInstallations() throws(Misuse) -> Bool {
        guard has("--without-installations") else { return true }
        guard !has("--with-installations") else {
            throw Misuse("give --with-installations or --without-installations, not both")
        }
        return false
    }

    func target(assumesInstallation: Bool) throws -> (ServerClient, app: String, Subject) {
        let typed = try subject()
        let (client, app) = try ServerClient.withApp(self)
        return (client, app, try client.subject(meantBy: typed, in: app, assumesInstallation: assumesInstallation))
    }

    private func subject() throws(Misuse) -> Subject {
        guard let operand else { throw Misuse("give a SUBJECT") }
        // Other commands read standard input for a dash, so this one must not quietly take it for a name.
        guard operand != "-" || isOperandLiteral else {
            throw Misuse("this command does not read standard input; for a subject named \"-\", write -- -")
        }
        do {
            return try Subject(Array(operand.utf8))
        } catch {
            throw Misuse(error.description)
        }
    }
}
