import AttestAPI
import AttestEncoding
import AttestGRPC
import AttestNetworking
import AttestRedis
import AttestService
import AttestSimulator
import AttestStore
import AttestSystem

package struct BenchPlan: Sendable {
    package var keys = 5000
    package var callsPerRound = 30_000
    package var rounds = 3
    package var connections = 4
    /// Calls in flight.
    package var concurrency = 256

    package init() {}
}

/// Enrols simulated devices, then drives `Assert` in a closed loop and prints the figures.
package func runBench(_ plan: BenchPlan, on target: Target) throws {
    let report = try target.drive { session in
        let bench = try await Bench(plan, session)
        Console.output.write(
            "\(grouped(plan.keys)) keys, \(bench.slots) calls in flight on \(plan.connections) connections to \(session.address)"
        )
        let bytesPerKey = try await bench.enrol()
        var rounds: [BenchRound] = []
        for number in 1...plan.rounds {
            rounds.append(try await bench.round(named: "round \(number)"))
            Console.output.write("round \(number): \(rounds[number - 1].line)")
        }
        let keepsReceipts = if case .temporary(let keeps) = target { keeps } else { true }
        return BenchReport(rounds: rounds, redisBytesPerKey: bytesPerKey, keepsReceipts: keepsReceipts)
    }
    Console.output.write("\n" + report.text)
}

private final class Bench {
    private typealias SignedCall = (request: [UInt8], counter: UInt32)

    /// Few enough that no receipt grows old, or challenge expires, while it waits.
    private static let enrolmentBatch = 256
    /// The calls between two timings of the bare check.
    private static let sliceSize = 2500

    let slots: Int
    private let plan: BenchPlan
    private let session: Session
    private var channels: [GRPCChannel] = []
    private var users: [SimulatedUser] = []

    init(_ plan: BenchPlan, _ session: Session) async throws {
        self.plan = plan
        self.session = session
        slots = min(plan.concurrency, plan.keys)
        for _ in 0..<plan.connections { channels.append(try await session.connect()) }
    }

    /// Returns what Redis holds for each key, if it can be asked.
    func enrol() async throws -> Int? {
        let redis = session.ownServer.map {
            RedisClient(RedisSettings(endpoint: $0.redis), on: session.loop, log: .silent)
        }
        defer { redis?.close() }
        let progress = Progress("enrolling", total: plan.keys)
        var baseline: (keys: Int, bytes: Int)?
        while users.count < plan.keys {
            let batch = try (0..<min(Self.enrolmentBatch, plan.keys - users.count)).map { _ in try session.makeUser() }
            try await enrol(batch)
            users += batch
            progress.advance(by: batch.count)
            // Taken after the first batch, so that what Redis allocates only once is not counted for the keys.
            if let redis, baseline == nil { baseline = (users.count, try await redis.bytesInUse()) }
        }
        guard let redis, let baseline, users.count > baseline.keys else { return nil }
        return (try await redis.bytesInUse() - baseline.bytes) / (users.count - baseline.keys)
    }

    /// Everything is signed before the clock starts. The bare check is timed between slices of the load, so that
    /// both see the same machine, however its speed drifts.
    func round(named name: String) async throws -> BenchRound {
        let calls = try await prepareCalls(Progress("\(name), signing", total: plan.callsPerRound))
        let progress = Progress(name, total: calls.count)
        var latencies: [Duration] = []
        var elapsed = Duration.zero
        var bareTimes: [Duration] = []
        let before = try cpuTimes()
        for first in stride(from: 0, to: calls.count, by: Self.sliceSize) {
            let slice = Array(calls[first...].prefix(Self.sliceSize))
            let start = Moment.now
            try await forEachCall(slice.count) { index, channel in
                latencies.append(try await Self.time(slice[index], on: channel))
                progress.advance()
            }
            elapsed += .now - start
            if before != nil { bareTimes.append(bareVerificationTime()) }
        }
        guard let before, let after = try cpuTimes() else {
            return BenchRound(latencies: latencies, elapsed: elapsed, cost: nil)
        }
        let cost = BenchRound.Cost(
            server: (after.server - before.server) / calls.count, redis: (after.redis - before.redis) / calls.count,
            bareVerification: bareTimes.reduce(.zero, +) / bareTimes.count)
        return BenchRound(latencies: latencies, elapsed: elapsed, cost: cost)
    }

    private static func time(_ call: SignedCall, on channel: GRPCChannel) async throws -> Duration {
        let sent = Moment.now
        let answer = try await channel.call(AppAttestRPC.assert.path, call.request)
        let latency = Moment.now - sent
        let response = try AppAttestRPC.assert.response(from: answer)
        try check(response.verdict, of: "an assertion")
        guard response.counter == call.counter else {
            throw ToolFailure("an assertion with counter \(call.counter) was answered with \(response.counter)")
        }
        return latency
    }

    private func enrol(_ batch: [SimulatedUser]) async throws {
        var challenges = [[UInt8]](repeating: [], count: batch.count)
        try await forEachCall(batch.count) { challenges[$0] = try await batch[$0].challenge(for: .attest, on: $1) }
        let requests = parallelMap(batch.count) { [challenges] in batch[$0].attestation(challenge: challenges[$0]) }
        try await forEachCall(batch.count) { index, channel in
            try Self.check(await AppAttestRPC.attest.call(requests[index], on: channel).verdict, of: "an attestation")
        }
    }

    /// Call n is made by key n modulo the number of keys.
    private func prepareCalls(_ progress: Progress) async throws -> [SignedCall] {
        var calls: [SignedCall] = []
        while calls.count < plan.callsPerRound {
            let count = min(users.count, plan.callsPerRound - calls.count)
            var challenges = [[UInt8]](repeating: [], count: count)
            try await forEachCall(count) { [users] in
                challenges[$0] = try await users[$0].challenge(for: .assert, on: $1)
            }
            let signed = parallelMap(count) { [users, challenges] index in
                var user = users[index]
                return (request: user.assertion(challenge: challenges[index]).encoded, counter: user.device.counter)
            }
            for index in 0..<count { users[index].device.counter = signed[index].counter }
            calls += signed
            progress.advance(by: count)
        }
        return calls
    }

    /// Keeps `slots` calls in flight. A key's calls share a slot, so its counters arrive in order.
    private func forEachCall(_ count: Int, _ call: @escaping (Int, GRPCChannel) async throws -> Void) async throws {
        var hasFailed = false
        try await session.loop.concurrently(slots) { [self] slot in
            do {
                for pass in stride(from: 0, to: count, by: plan.keys) {
                    for index in stride(from: pass + slot, to: min(count, pass + plan.keys), by: slots) where !hasFailed
                    {
                        try await call(index, channels[slot % channels.count])
                    }
                }
            } catch {
                hasFailed = true
                throw error
            }
        }
    }

    private func cpuTimes() throws(SystemFailure) -> (server: Duration, redis: Duration)? {
        guard let server = session.ownServer else { return nil }
        return (try cpuTime(ofProcess: server.serverPID), try cpuTime(ofProcess: server.redisPID))
    }

    private static func check(_ verdict: Verdict, of proof: String) throws(ToolFailure) {
        guard verdict.isVerified, verdict.allow else {
            throw ToolFailure("\(proof) was refused with \(verdict.reason.name): \(escaped(verdict.detail))")
        }
    }
}
