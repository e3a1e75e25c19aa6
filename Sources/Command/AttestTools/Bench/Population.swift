import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestRedis
import AttestSimulator
import AttestSupport
import AttestVerifier

/// The kinds of call in the mixed workload.
private enum MixedCall {
    case attestation, forgery, replay, junk, genuine

    init(forTurn turn: Int) {
        // 37 has no factor in common with 100, so each place comes once in a hundred turns and the kinds are spread out.
        self =
            switch turn * 37 % 100 {
            case 0: .attestation
            case 1...5: .forgery
            case 6...7: .replay
            case 8...9: .junk
            default: .genuine
            }
    }

    var fault: AssertionFault? {
        switch self {
        case .forgery: .otherKey
        case .replay: .repeatedCounter
        case .junk: .truncated
        case .attestation, .genuine: nil
        }
    }

    var reason: Reason {
        switch self {
        case .forgery: .signatureInvalid
        case .replay: .counterReplayed
        case .junk: .malformed
        case .attestation, .genuine: .ok
        }
    }
}

/// The simulated users of a benchmark, and the calls that they make. All of this happens off the clock.
final class Population {
    /// Enough to measure a key's memory. The others are imported, which is thirty times quicker.
    private static let mostAttested = 5000

    let plan: BenchPlan
    let session: Session
    var users: [SimulatedUser] = []
    private let driver: LoadDriver
    /// The keys take turns, across all rounds.
    private var turn = 0

    init(_ plan: BenchPlan, _ session: Session, driver: LoadDriver) {
        self.plan = plan
        self.session = session
        self.driver = driver
    }

    /// Returns what Redis holds for each key, if it can be asked.
    func enrol(measuring redis: RedisClient?) async throws -> Int? {
        let progress = Progress("enrolling", total: plan.keys)
        var readings: [(keys: Int, bytes: Int)] = []
        while users.count < min(plan.keys, Self.mostAttested) {
            let batch = try newUsers(atMost: 250)
            let timings = try await driver.closedLoop(attestations(of: batch), concurrency: 128)
            guard timings.shedLatencies.isEmpty else {
                throw ToolFailure("the server is too busy to enrol keys")
            }
            users += batch
            progress.advance(by: batch.count)
            if let redis { readings.append((users.count, try await redis.bytesInUse())) }
        }
        while users.count < plan.keys {
            let batch = try newUsers(atMost: ExportPage.maxKeys)
            let keys = batch.map {
                PortableKey(EnrolledKey(publicKey: $0.device.publicKey, subject: $0.subject, attestedAt: nil))
            }
            let request = ImportKeysRequest(app: session.app, keys: keys, isDryRun: false)
            if let problem = try await KeyRPC.importKeys.call(request, on: driver.channels[0]).problems.first {
                throw ToolFailure("a key was not imported: \(escaped(problem.value))")
            }
            users += batch
            progress.advance(by: batch.count)
        }
        // From after the first batch, so that what Redis allocates only once is not counted for the keys.
        guard readings.count > 1, let first = readings.first, let last = readings.last else { return nil }
        return (last.bytes - first.bytes) / (last.keys - first.keys)
    }

    func calls(_ count: Int) async throws -> [PreparedCall] {
        if plan.workload.isOfChecks { return try await checks(count) }
        let progress = Progress("signing", total: count)
        var calls: [PreparedCall] = []
        while calls.count < count {
            let wanted = min(5000, users.count, count - calls.count)
            calls +=
                plan.workload == .attest
                ? try await attestations(of: session.makeUsers(wanted)) : try await assertions(wanted)
            progress.advance(by: wanted)
        }
        return calls
    }

    /// It passes every check but the last, so it costs as much as a good one and can be sent for ever.
    func repeatableAttestation() throws -> PreparedCall {
        let request = try session.makeUsers(1)[0].attestation(challenge: Array("never issued".utf8))
        return PreparedCall(line: 0, request: request.encoded, expectation: .attestation(.challengeUnknown))
    }

    /// The positions in `users` of the keys whose turns come next.
    func takeTurns(_ count: Int) -> [Int] {
        defer { turn += count }
        return (turn..<turn + count).map { $0 % users.count }
    }

    /// Makes so many calls, some at a time, and returns their results in order.
    func fetch<Value>(_ count: Int, _ call: @escaping (Int, GRPCChannel) async throws -> Value) async throws -> [Value]
    {
        var values = [Value?](repeating: nil, count: count)
        let slots = min(128, count)
        let channels = driver.channels
        try await session.loop.concurrently(slots) { slot in
            for index in stride(from: slot, to: count, by: slots) {
                values[index] = try await call(index, channels[slot % channels.count])
            }
        }
        return values.compactMap { $0 }
    }

    func challenges(for purpose: ChallengePurpose, areReusable: Bool = false, of batch: [SimulatedUser]) async throws
        -> [[UInt8]]
    {
        try await fetch(batch.count) { try await batch[$0].challenge(for: purpose, isReusable: areReusable, on: $1) }
    }

    private func newUsers(atMost limit: Int) throws -> [SimulatedUser] {
        try session.makeUsers(min(limit, plan.keys - users.count), asInstallations: plan.workload.isOfChecks)
    }

    private func attestations(of batch: [SimulatedUser]) async throws -> [PreparedCall] {
        let challenges = try await challenges(for: .attest, of: batch)
        let firstLine = turn
        turn += batch.count
        return parallelMap(batch.count) {
            let request = batch[$0].attestation(challenge: challenges[$0])
            return PreparedCall(line: firstLine + $0, request: request.encoded, expectation: .attestation(.ok))
        }
    }

    /// `count` may not exceed the number of keys.
    private func assertions(_ count: Int) async throws -> [PreparedCall] {
        let turns = Array(turn..<turn + count)
        let workload = plan.workload
        let lines = takeTurns(count)
        let batch = lines.map { users[$0] }
        let challenges = try await challenges(for: .assert, of: batch)
        let kinds = turns.map { workload == .mix ? MixedCall(forTurn: $0) : .genuine }
        var calls = parallelMap(count) { index in
            var call = Self.assertion(
                by: batch[index], challenge: challenges[index], line: lines[index], kind: kinds[index])
            if workload == .challengeAssert {
                call.challengeRequest =
                    ChallengeRequest(app: batch[index].app, subject: batch[index].subject, purpose: .assert).encoded
            }
            return call
        }
        for line in lines { users[line].device.counter += 1 }
        let places = kinds.indices.filter { kinds[$0] == .attestation }
        let nextTurn = turn
        for (place, call) in zip(places, try await attestations(of: session.makeUsers(places.count))) {
            calls[place] = call
        }
        turn = nextTurn
        return calls
    }

    private static func assertion(by user: SimulatedUser, challenge: [UInt8], line: Int, kind: MixedCall)
        -> PreparedCall
    {
        var user = user
        let fault = kind.fault
        // Counter 0 is the only one that is certain to be used, since all of the key's calls may have been shed.
        if fault == .repeatedCounter { user.device.counter = 0 }
        let request = user.assertion(challenge: challenge, fault: fault).encoded
        return PreparedCall(
            line: line, request: request,
            expectation: fault == nil ? .verified(counter: user.device.counter) : .refused(kind.reason))
    }
}
