import AttestModel
import AttestSupport
import AttestTools

extension Command {
    static var rollout: Command {
        Command(
            name: "rollout", summary: "Watch and steer who may enrol and who is denied",
            body: .group([rolloutStatus, rolloutCheck, rolloutSet, rolloutRamp, rolloutPause, rolloutShadow]))
    }

    private static var rolloutStatus: Command {
        let options = [
            Option("--window", "DURATION", help: "How far back to count, up to 1d (default: 5m)"),
            Option("--action", "NAME", help: "Count only this action's requests"),
            Option("--by-version", help: "Compare the app's releases, the one with the most failures first"),
            Option("--watch", help: "Refresh every two seconds"),
        ]
        return Command(
            name: "status", summary: "Show the policy, the outcomes, and the share that is and would be denied",
            details: "Without --app, it shows every app.", options: options + ServerClient.options,
            body: .action { arguments in
                let window = try arguments.duration("--window", in: .zero ... .seconds(86400)) ?? .seconds(300)
                let client = try ServerClient(arguments)
                let query = StatusQuery(
                    window: window, action: arguments["--action"], isByVersion: arguments.has("--by-version"))
                let isForOneApp = arguments.has("--app") || arguments.has("--action")
                let apps = try isForOneApp ? [client.app(named: arguments["--app"])] : client.appNames()
                try client.printStatus(
                    of: apps, query, asJSON: arguments.has("--json"), watching: arguments.has("--watch"))
            })
    }

    private static var rolloutCheck: Command {
        let options = [
            Option("--window", "DURATION", help: "How far back to count, up to 1d (default: 5m)"),
            Option(
                "--threshold", "PERCENT", help: "The share of an action's requests that may be denied (default: 2%)"),
            Option("--min-requests", "N", help: "The fewest requests to judge by (default: 1000)"),
        ]
        return Command(
            name: "check", summary: "Say whether enforcement can be raised, and what is in the way",
            details: "The exit status is 1 if the app is not ready.", options: options + ServerClient.options,
            body: .action { arguments in
                let window = try arguments.duration("--window", in: .zero ... .seconds(86400))
                let percent = try arguments.percent("--threshold")
                guard percent != 0 else { throw Misuse("--threshold must be above 0") }
                let minRequests = try arguments.integer("--min-requests", in: 1...Int.max)
                let (client, app) = try ServerClient.withApp(arguments)
                var request = ReadinessRequest(app: app)
                request.window = window
                if let percent { request.threshold = percent / 100 }
                if let minRequests { request.minRequests = UInt64(minRequests) }
                try client.checkReadiness(request, asJSON: arguments.has("--json"))
            })
    }

    private static var rolloutSet: Command {
        change(
            "set", "Change some fields of the policy", details: "Setting --admit-percent ends a ramp.",
            options: PolicyField.scalars.map(\.option) + [actionOption]
        ) { .set(try PolicyUpdate($0)) }
    }

    private static var rolloutRamp: Command {
        change(
            "ramp", "Raise admit_percent evenly over time",
            options: [
                Option("--to", "PERCENT", help: "The target"), Option("--over", "DURATION", help: "Such as 5d or 36h"),
                Option("--users", "N", help: "How many users the app has, to check the pace against Apple's limits"),
            ]
        ) { arguments in
            guard let target = try arguments.percent("--to"),
                let duration = try arguments.duration("--over", in: .seconds(1) ... .seconds(3650 * 86400))
            else { throw Misuse("give --to PERCENT and --over DURATION") }
            return .ramp(to: target, over: duration, users: try arguments.integer("--users", in: 1...10_000_000_000))
        }
    }

    private static var rolloutPause: Command {
        change("pause", "Stop enrolment", details: "To resume, use attestd rollout set --admissions-per-second N.") {
            _ in .pause
        }
    }

    private static var rolloutShadow: Command {
        change(
            "shadow", "Stop denying, and go on verifying and counting",
            details: "Revoked keys and blocked subjects are still denied.",
            options: [Option("--all", help: "Every app"), actionOption]
        ) { _ in .shadow }
    }

    private static var actionOption: Option {
        Option("--action", "NAME", help: "Change this action's policy, and not the app's")
    }

    private static func change(
        _ name: String, _ summary: String, details: String = "", options: [Option] = [],
        step makeStep: @escaping (Arguments) throws -> RolloutStep
    ) -> Command {
        let audit = [
            Option("--note", "TEXT", help: "Why, for the audit log"),
            Option("--expected-version", "N", help: "Change nothing if the policy has another version"),
        ]
        return Command(
            name: name, summary: summary, details: details, options: options + audit + ServerClient.options,
            body: .action { arguments in
                let step = try makeStep(arguments)
                let version = try arguments.integer("--expected-version", in: 1...Int.max) ?? 0
                guard
                    !arguments.has("--all")
                        || !["--app", "--action", "--expected-version"].contains(where: arguments.has)
                else {
                    throw Misuse("--all does not go with --app, --action or --expected-version")
                }
                let client = try ServerClient(arguments)
                let apps = try arguments.has("--all") ? client.appNames() : [client.app(named: arguments["--app"])]
                try client.perform(
                    step, on: apps, action: arguments["--action"], note: arguments["--note"] ?? "rollout \(name)",
                    expectedVersion: UInt64(version),
                    asJSON: arguments.has("--json"))
            })
    }
}

extension PolicyField {
    fileprivate var option: Option {
        let placeholder =
            switch storage {
            case .percent, .ramp: "PERCENT"
            case .rate: "N"
            case .flag: "true|false"
            }
        return Option("--" + rawValue.replacing("_", with: "-"), placeholder, help: help)
    }
}

extension PolicyUpdate {
    fileprivate init(_ arguments: Arguments) throws(Misuse) {
        self.init()
        for field in PolicyField.scalars where arguments.has(field.option.name) {
            let name = field.option.name
            guard !arguments.has("--action") || PolicyField.ofActions.contains(field) else {
                throw Misuse("\(name) belongs to the app, so it does not go with --action")
            }
            switch field.storage {
            case .percent(let path): values[keyPath: path] = try arguments.percent(name) ?? 0
            case .rate(let path):
                values[keyPath: path] = UInt32(try arguments.integer(name, in: 0...Int(UInt32.max)) ?? 0)
            case .flag(let path): values[keyPath: path] = try arguments.truth(name) ?? false
            case .ramp: break
            }
            fields.insert(field)
        }
        guard !fields.isEmpty else { throw Misuse("give at least one field to change") }
    }
}
