import AttestModel
import AttestTools
import AttestVerifier

extension Command {
    static var keys: Command {
        Command(
            name: "keys", summary: "Explain, revoke, block, exempt, erase, prune, import and export keys",
            body: .group([
                keysExplain, keysList, keysRevoke, keysBlock(lifts: false), keysBlock(lifts: true), keysBlocks,
                keysExempt, keysDelete,
                keysPrune, keysImport, keysExport,
            ]))
    }

    private static var keysRevoke: Command {
        Command(
            name: "revoke", summary: "Deny a key from now on, for good",
            options: [.note] + ServerClient.options,
            operand: "KEY_ID",
            body: .action { arguments in
                guard let id = KeyID(hexOrBase64: arguments.operand ?? "") else {
                    throw Misuse("give a KEY_ID: 32 bytes as base64, as attestd keys explain shows it")
                }
                let (client, app) = try ServerClient.withApp(arguments)
                try client.revoke(id, in: app, note: arguments["--note"] ?? "", asJSON: arguments.has("--json"))
            })
    }

    private static var keysList: Command {
        Command(
            name: "list", summary: "Show keys in a table, the riskiest first",
            options: [Option("--min-risk", "N", help: "Only keys with at least this risk metric")]
                + ServerClient.options,
            body: .action { arguments in
                let minRisk = UInt32(try arguments.integer("--min-risk", in: 0...Int(UInt32.max)) ?? 0)
                let (client, app) = try ServerClient.withApp(arguments)
                try client.listKeys(of: app, minRisk: minRisk, asJSON: arguments.has("--json"))
            })
    }

    private static var keysPrune: Command {
        let options = [
            Option("--idle", "DURATION", help: "Keys that were neither enrolled nor used for so long, such as 730d"),
            Option("--receipts-older-than", "DURATION", help: "The receipts of keys enrolled so long ago, such as 45d"),
            Option("--yes", help: "Delete them. Without this, they are only counted"),
        ]
        return Command(
            name: "prune", summary: "Delete idle keys and old receipts",
            details: "It keeps revoked keys, and keys without any date. A device whose key has gone enrols another.",
            options: options + ServerClient.options,
            body: .action { arguments in
                let ages = Duration.seconds(86400) ... .seconds(36500 * 86400)
                let idle = try arguments.duration("--idle", in: ages)
                let receiptAge = try arguments.duration("--receipts-older-than", in: ages)
                guard idle != nil || receiptAge != nil else {
                    throw Misuse("give --idle, --receipts-older-than or both")
                }
                let (client, app) = try ServerClient.withApp(arguments)
                let request = PruneKeysRequest(
                    app: app, idleFor: idle, receiptsOlderThan: receiptAge, isDryRun: !arguments.has("--yes"))
                try client.prune(request, asJSON: arguments.has("--json"))
            })
    }

    private static var keysImport: Command {
        let options = [
            Option("--dry-run", help: "Check every row, and store nothing"),
            Option(
                "--column", "FIELD=NAME", isRepeatable: true,
                help: "What the file calls a field, such as counter=uses. It may be repeated"
            ),
            Option("--ignore-column", "NAME", isRepeatable: true, help: "Do not read this column. It may be repeated"),
            Option("--date-order", "dmy|mdy", help: "How to read a date such as 03/04/2026"),
        ]
        return Command(
            name: "import", summary: "Restore an export, or adopt keys from another verifier's CSV or JSON Lines",
            details: """
                A row needs subject and public_key, and should have counter. FILE may be - for standard input.
                A bad row is named and skipped, and the exit status is then 1. It is safe to import a file again.
                A policy in the file is set only where the server's has never been updated.
                """, options: options + ServerClient.options, operand: "FILE",
            body: .action { arguments in
                guard let path = arguments.operand else { throw Misuse("give a FILE, or - for standard input") }
                let order = try arguments.choice("--date-order", of: DateOrder.allCases, named: \.rawValue)
                let columns = ColumnChoices(names: try arguments.columns(), ignored: arguments.all("--ignore-column"))
                let (client, app) = try ServerClient.withApp(arguments)
                try KeyImport(
                    into: app, through: client, isDryRun: arguments.has("--dry-run"), asJSON: arguments.has("--json")
                ).run(on: path == "-" ? nil : path, dateOrder: order, columns: columns)
            })
    }

    private static var keysExport: Command {
        Command(
            name: "export", summary: "Write a backup of an app as JSON Lines",
            details: "Without FILE, the backup goes to standard output, and the summary to standard error.",
            options: [
                Option(
                    "--all",
                    help: "Keys, blocks, exemptions, links, allowances and updated policies. This is the default"),
                Option("--keys-only", help: "Nothing but the keys, as for a move to another verifier"),
            ] + ServerClient.options,
            operand: "FILE",
            body: .action { arguments in
                guard !arguments.has("--all") || !arguments.has("--keys-only") else {
                    throw Misuse("give --all or --keys-only, not both")
                }
                let (client, app) = try ServerClient.withApp(arguments)
                try KeyExport(of: app, through: client, to: arguments.operand == "-" ? nil : arguments.operand)
                    .run(isWhole: !arguments.has("--keys-only"), asJSON: arguments.has("--json"))
            })
    }
}

extension Arguments {
    fileprivate func columns() throws(Misuse) -> [KeyField: String] {
        var columns: [KeyField: String] = [:]
        for choice in all("--column") {
            let parts = choice.split(separator: "=", maxSplits: 1).map(String.init)
            guard parts.count == 2, let field = KeyField(rawValue: parts[0]) else {
                let fields = KeyField.allCases.map(\.rawValue).joined(separator: ", ")
                throw Misuse("--column takes FIELD=NAME, where FIELD is one of \(fields)")
            }
            guard columns[field] == nil else { throw Misuse("--column names \(field.rawValue) twice") }
            columns[field] = parts[1]
        }
        return columns
    }
}
