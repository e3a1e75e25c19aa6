import AttestNetworking
import AttestServer
import AttestSimulator
import AttestSupport
import AttestTools
import AttestVerifier

extension Command {
    static var simulate: Command {
        Command(
            name: "simulate", summary: "Play a device, or many, to test a backend or rehearse a rollout",
            body: .group([simulateAuthority, simulateAttest, simulateAssert, simulateTraffic]))
    }

    private static let deviceOption = Option("--device", "FILE", help: "Where the device is kept")

    private static var simulateAuthority: Command {
        Command(
            name: "authority", summary: "Make a test authority, unless there is one, and print its files as JSON",
            details: "An app trusts it with environment: development, and the roots as its test_roots_file.",
            options: [Option("--folder", "FOLDER", help: "Where it is kept (default: \(DevelopmentFolder.usualPath))")],
            body: .action { try Simulate.authority(in: $0["--folder"] ?? DevelopmentFolder.usualPath) })
    }

    private static var simulateAttest: Command {
        let options = [
            Option(
                "--authority", "FILE", help: "The test authority (default: \(DevelopmentFolder.usualAuthorityFile))"),
            Option("--app-id", "ID", help: "A new device's App ID (default: \(DevelopmentFolder.appID))"),
            Option("--environment", "NAME", help: "Its environment (default: development)"),
            Option("--profile", "NAME", help: "Its system: ios17, ios27 or macos (default: ios27)"),
            Option("--fault", "NAME", help: "One thing to get wrong"),
            Option("--debug-secret-file", "FILE", help: "Attest as a debug device with this secret, and no authority"),
        ]
        return Command(
            name: "attest", summary: "Make a device, unless there is one, and print its attestation as JSON",
            details: faultList(AttestationFault.allCases),
            options: [deviceOption] + Arguments.signedDataOptions + options,
            body: .action { arguments in
                var requested = DeviceOptions()
                requested.appID = arguments["--app-id"]
                requested.environment = try arguments.choice(
                    "--environment", of: AppEnvironment.allCases, named: \.rawValue)
                requested.profile = try arguments.choice("--profile", of: DeviceProfile.allCases, named: \.rawValue)
                let (device, data) = try arguments.deviceAndData()
                if let secret = try arguments.file("--debug-secret-file", \.trimmed) {
                    guard !arguments.has("--fault") else {
                        throw Misuse("--fault does not go with --debug-secret-file")
                    }
                    return try Simulate.attest(data, on: device, requested: requested, debugSecret: secret)
                }
                try Simulate.attest(
                    data, on: device, requested: requested,
                    authorityFile: arguments["--authority"] ?? DevelopmentFolder.usualAuthorityFile,
                    fault: arguments.choice("--fault", of: AttestationFault.allCases, named: faultName))
            })
    }

    private static var simulateAssert: Command {
        Command(
            name: "assert", summary: "Print a device's next assertion as JSON",
            details: faultList(AssertionFault.allCases),
            options: [deviceOption] + Arguments.signedDataOptions + [
                Option("--fault", "NAME", help: "One thing to get wrong")
            ],
            body: .action { arguments in
                let (device, data) = try arguments.deviceAndData()
                try Simulate.assert(
                    data, on: device, fault: arguments.choice("--fault", of: AssertionFault.allCases, named: faultName))
            })
    }

    private static var simulateTraffic: Command {
        let usual = TrafficPlan()
        let options = [
            Option("--users", "N", help: "Users, each with a new device (default: \(usual.users))"),
            Option("--rate", "N", help: "Requests a second (default: \(usual.rate))"),
            Option("--duration", "DURATION", help: "How long (default: \(usual.duration.text))"),
            Option("--failures", "PERCENT", help: "The share of enrolled users' requests that fail (default: 0)"),
            Option("--json", help: "Print the summary as a line of JSON"),
            Option(
                "--address", "HOST:PORT",
                help: "The server, which keeps the test keys (default: \(Configuration.usualListen))"),
        ]
        return Command(
            name: "traffic", summary: "Send a steady mix of requests to a server that trusts a test authority",
            details: "Users enrol as the rollout lets them, and send no proof until then.",
            options: options + Target.addressOptions,
            body: .action { arguments in
                var plan = usual
                plan.users = try arguments.integer("--users", in: 1...100_000) ?? plan.users
                plan.rate = try arguments.integer("--rate", in: 1...5000) ?? plan.rate
                plan.duration =
                    try arguments.duration("--duration", in: .milliseconds(100) ... .seconds(86400)) ?? plan.duration
                plan.failurePercent = try arguments.percent("--failures") ?? plan.failurePercent
                let target = try Target(at: arguments.endpoint("--address") ?? Configuration.usualListen, arguments)
                try runTraffic(plan, on: target, asJSON: arguments.has("--json"))
            })
    }

    private static func faultList(_ faults: [Any]) -> String {
        let names = faults.map(faultName)
        let lines = stride(from: 0, to: names.count, by: 4).map {
            "  " + names[$0...].prefix(4).joined(separator: ", ")
        }
        return "Faults:\n" + lines.joined(separator: ",\n")
    }
}

extension Arguments {
    fileprivate func deviceAndData() throws(Misuse) -> (String, [UInt8]) {
        guard let device = self["--device"], let data = try clientData() ?? challenge else {
            throw Misuse("give --device FILE, and --challenge or --client-data")
        }
        if let challenge, data.offset(of: challenge) == nil {
            throw Misuse("the client data is signed as it is, so it must contain the challenge")
        }
        return (device, data)
    }
}
