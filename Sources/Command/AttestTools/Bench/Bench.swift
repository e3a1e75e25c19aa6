import AttestGRPC
import AttestNetworking
import AttestRedis
import AttestSupport

/// Enrols simulated devices, puts a load on the server and prints the figures.
package func runBench(_ plan: BenchPlan, on target: Target, asJSON: Bool) throws {
    let progressOutput = asJSON ? Console.error : .output
    let report = try target.drive { session in
        let bench = try await Bench(plan, session)
        defer { bench.close() }
        let load = plan.rate.map { "\(grouped($0)) calls a second" } ?? "\(counted(plan.concurrency, "call")) in flight"
        let route =
            bench.httpAddress.map { "over HTTP to \($0.endpoint)" }
            ?? "on \(counted(plan.connections, "connection")) to \(session.address.endpoint)"
        progressOutput.write("\(plan.workload.rawValue): \(counted(plan.keys, "key")), \(load) \(route)")
        let bytesPerKey = try await bench.population.enrol(measuring: bench.redis)
        var rounds: [BenchRound] = []
        for number in 1...plan.rounds {
            rounds.append(try await bench.round())
            progressOutput.write("round \(number): \(rounds[number - 1].line)")
        }
        let keepsReceipts = if case .temporary(let options) = target { options.keepsReceipts } else { true }
        return BenchReport(
            plan: plan, rounds: rounds, redisBytesPerKey: bytesPerKey, keepsReceipts: keepsReceipts,
            signaturePath: session.ownServer?.signaturePath)
    }
    Console.output.write(asJSON ? try report.json : "\n" + report.text)
}

/// Rounds of load, with the server's cost measured around the timed parts alone.
private final class Bench {
    /// Between two timings of the bare check, in a closed loop.
    private static let sliceLength = Duration.milliseconds(500)

    let population: Population
    /// Nil for a run over gRPC.
    let httpAddress: ServerAddress?
    /// Nil unless the benchmark has started the server.
    let redis: RedisClient?
    private let processes: BenchPlan.Processes?
    private let plan: BenchPlan
    private let driver: LoadDriver
    private let floodChannel: GRPCChannel?
    /// Calls a second, as last seen.
    private var pace: Double?

    init(_ plan: BenchPlan, _ session: Session) async throws {
        self.plan = plan
        let own = session.ownServer
        httpAddress = plan.front == .http ? own?.httpAddress ?? plan.httpAddress : nil
        redis = own.map { RedisClient(RedisSettings(endpoint: $0.redis), on: session.loop, log: .silent) }
        processes = own.map { BenchPlan.Processes(server: $0.serverPID, redis: $0.redisPID) } ?? plan.processes
        var channels: [GRPCChannel] = []
        for _ in 0..<plan.connections { channels.append(try await session.connect()) }
        floodChannel = plan.workload == .flood ? try await session.connect() : nil
        let grpc = LoadDriver(loop: session.loop, channels: channels)
        population = Population(plan, session, driver: grpc)
        driver = LoadDriver(
            loop: session.loop, channels: channels, http: httpAddress.map { HTTPLoad(to: $0, on: session.loop) })
    }

    func close() {
        driver.http?.close()
        redis?.close()
    }

    /// The bare check is timed between slices of the load, so that both see the same machine, however its speed drifts.
    /// An open loop is one slice.
    func round() async throws -> BenchRound {
        if pace == nil, plan.rate == nil {
            _ = try await slice(of: population.calls(2 * plan.concurrency), atRate: nil)
        }
        var timings = Timings()
        var spent = Usage()
        var bareTimes: [Duration] = []
        repeat {
            let length = min(Self.sliceLength, plan.duration).inSeconds
            let count = plan.rate.map { Double($0) * plan.duration.inSeconds } ?? (pace ?? 0) * length
            let calls = try await population.calls(max(plan.rate == nil ? 4 * plan.concurrency : 1, Int(count)))
            let before = try await processes?.usage(asking: redis)
            timings.add(try await slice(of: calls, atRate: plan.rate))
            guard let before, let after = try await processes?.usage(asking: redis) else { continue }
            spent.add(from: before, to: after)
            bareTimes.append(bareVerificationTime())
        } while plan.rate == nil && timings.elapsed < plan.duration
        guard !timings.latencies.isEmpty else { throw ToolFailure("the server shed every call") }
        guard let processes else { return BenchRound(timings: timings, cost: nil) }
        let served = timings.latencies.count
        let cost = BenchRound.Cost(
            server: spent.serverTime / served, redis: spent.redisTime / served,
            redisReads: redis == nil ? nil : Double(spent.redisReads) / Double(served),
            bareVerification: bareTimes.reduce(.zero, +) / bareTimes.count,
            peakMemory: try ProcessUsage.peakResidentBytes(of: processes.server))
        return BenchRound(timings: timings, cost: cost)
    }

    private func slice(of calls: [PreparedCall], atRate rate: Int?) async throws -> Timings {
        func run() async throws -> Timings {
            guard let rate else { return try await driver.closedLoop(calls, concurrency: plan.concurrency) }
            return try await driver.openLoop(calls, rate: rate)
        }
        let timings =
            if let floodChannel {
                try await driver.flooding(with: population.repeatableAttestation(), on: floodChannel, run)
            } else {
                try await run()
            }
        pace = Double(timings.latencies.count) / timings.elapsed.inSeconds
        return timings
    }
}
