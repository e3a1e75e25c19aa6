import AttestTools

extension Command {
    static var bench: Command {
        let usual = BenchPlan()
        let options = [
            Option("--keys", "N", help: "Devices to enrol (default: \(usual.keys))"),
            Option("--calls", "N", help: "Assertions in each round (default: \(usual.callsPerRound))"),
            Option("--rounds", "N", help: "Rounds, of which the median is reported (default: \(usual.rounds))"),
            Option("--connections", "N", help: "Connections to the server (default: \(usual.connections))"),
            Option("--concurrency", "N", help: "Calls in flight (default: \(usual.concurrency))"),
            Option("--no-receipts", help: "Start the server with keep_receipts: false"),
        ]
        return Command(
            name: "bench", summary: "Measure assertions a second, latency and efficiency",
            details: "Every call has its own challenge and is signed beforehand. A wrong verdict ends the run with 1.",
            options: options + Target.options, body: .action(measure))
    }
}

private func measure(_ arguments: Arguments) throws {
    var plan = BenchPlan()
    plan.keys = try arguments.integer("--keys", in: 1...1_000_000) ?? plan.keys
    plan.callsPerRound = try arguments.integer("--calls", in: 1...1_000_000) ?? plan.callsPerRound
    plan.rounds = try arguments.integer("--rounds", in: 1...100) ?? plan.rounds
    plan.connections = try arguments.integer("--connections", in: 1...512) ?? plan.connections
    plan.concurrency = try arguments.integer("--concurrency", in: 1...2048) ?? plan.concurrency
    guard !(arguments.has("--no-receipts") && arguments.has("--address")) else {
        throw Misuse("--no-receipts is for the server that bench starts, so it does not go with --address")
    }
    try runBench(plan, on: Target(arguments, keepsReceipts: !arguments.has("--no-receipts")))
}
