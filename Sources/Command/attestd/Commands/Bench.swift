import AttestGRPC
import AttestSupport
import AttestTools

extension Command {
    static var bench: Command {
        let usual = BenchPlan()
        let options = [
            Option("--workload", "NAME", help: "One of \(workloadNames) (default: \(usual.workload.rawValue))"),
            Option("--front", "NAME", help: "grpc, or http for the workloads signed, token and app (default: grpc)"),
            Option("--token-uses", "N", help: "Calls with each token, in that workload (default: \(usual.tokenUses))"),
            Option("--keys", "N", help: "Devices to enrol (default: \(usual.keys))"),
            Option("--duration", "DURATION", help: "The timed part of each round (default: \(usual.duration.text))"),
            Option("--rounds", "N", help: "Rounds, of which the median is reported (default: \(usual.rounds))"),
            Option("--connections", "N", help: "Connections, of 512 calls each (default: \(usual.connections))"),
            Option("--concurrency", "N", help: "Calls in flight, to find the peak (default: \(usual.concurrency))"),
            Option("--rate", "N", help: "Offer so many calls a second instead, whatever the server does"),
            Option("--json", help: "Print the figures as a line of JSON"),
            Option("--workers", "N", help: "Start the server with so many workers"),
            Option("--loops", "N", help: "Start the server with so many event loops"),
            Option("--no-vector-signatures", help: "Start the server with vector_signatures: false"),
            Option("--no-receipts", help: "Start the server with keep_receipts: false"),
        ]
        return Command(
            name: "bench", summary: "Measure calls a second, latency and efficiency",
            details: "Every call is signed beforehand. A wrong verdict ends the run with 1.",
            options: options + Target.options + otherServerOptions, body: .action(measure))
    }
}

private let workloadNames = Workload.allCases.map(\.rawValue).joined(separator: ", ")

private var otherServerOptions: [Option] {
    [
        Option("--http-address", "HOST:PORT", help: "That server's http_listen, without TLS, for --front http"),
        Option("--server-pid", "N", help: "That server's process on this machine, to measure its CPU time"),
        Option("--redis-pid", "N", help: "The process of its Redis, which goes with --server-pid"),
    ]
}

private func measure(_ arguments: Arguments) throws {
    var plan = BenchPlan()
    plan.workload = try arguments.choice("--workload", of: Workload.allCases, named: \.rawValue) ?? plan.workload
    plan.keys = try arguments.integer("--keys", in: 1...1_000_000) ?? plan.keys
    plan.duration = try arguments.duration("--duration", in: .milliseconds(10) ... .seconds(600)) ?? plan.duration
    plan.rounds = try arguments.integer("--rounds", in: 1...100) ?? plan.rounds
    plan.connections = try arguments.integer("--connections", in: 1...512) ?? plan.connections
    plan.concurrency = try arguments.integer("--concurrency", in: 1...2048) ?? plan.concurrency
    plan.rate = try arguments.integer("--rate", in: 1...1_000_000)
    guard plan.rate == nil || !arguments.has("--concurrency") else { throw Misuse("give --rate or --concurrency") }
    guard Double(plan.rate ?? 0) * plan.duration.inSeconds <= 5e6 else {
        throw Misuse("a round is signed beforehand, so --rate and --duration may come to 5,000,000 calls at most")
    }
    let ownServerOptions = ["--workers", "--loops", "--no-vector-signatures", "--no-receipts"]
    if arguments.has("--address"), let stray = ownServerOptions.first(where: arguments.has) {
        throw Misuse("\(stray) is for the server that bench starts, so it does not go with --address")
    }
    try readFront(from: arguments, into: &plan)
    try readOtherServer(from: arguments, into: &plan)
    var options = DevelopmentFolder.Options()
    options.acceptsLateProofs = true
    options.keepsReceipts = !arguments.has("--no-receipts")
    options.workers = try arguments.integer("--workers", in: 1...256) ?? 0
    options.loops = try arguments.integer("--loops", in: 1...64) ?? 0
    options.wantsVectorSignatures = !arguments.has("--no-vector-signatures")
    try runBench(plan, on: Target(arguments, options: options), asJSON: arguments.has("--json"))
}

private func readFront(from arguments: Arguments, into plan: inout BenchPlan) throws(Misuse) {
    plan.front = try arguments.choice("--front", of: BenchPlan.Front.allCases, named: \.rawValue) ?? plan.front
    plan.tokenUses = try arguments.integer("--token-uses", in: 1...1000) ?? plan.tokenUses
    guard plan.front == .grpc || plan.workload.isOfChecks else {
        throw Misuse("--front http serves only Check, so give --workload signed, token or app")
    }
    guard plan.workload == .token || !arguments.has("--token-uses") else {
        throw Misuse("--token-uses goes with --workload token")
    }
}

private func readOtherServer(from arguments: Arguments, into plan: inout BenchPlan) throws(Misuse) {
    guard arguments.has("--address") else {
        guard let stray = otherServerOptions.first(where: { arguments.has($0.name) }) else { return }
        throw Misuse("\(stray.name) goes with --address")
    }
    plan.httpAddress = try arguments.endpoint("--http-address").map { ServerAddress($0) }
    guard (plan.front == .http) == (plan.httpAddress != nil) else {
        throw Misuse("with --address, give both --front http and --http-address, or neither")
    }
    let processIDs = 1...Int(Int32.max)
    switch (try arguments.integer("--server-pid", in: processIDs), try arguments.integer("--redis-pid", in: processIDs))
    {
    case (let server?, let redis?): plan.processes = BenchPlan.Processes(server: Int32(server), redis: Int32(redis))
    case (nil, nil): break
    default: throw Misuse("give both --server-pid and --redis-pid, or neither")
    }
}
