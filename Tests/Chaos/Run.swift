import AttestNetworking
import AttestSupport
import AttestTools
import Glibc

/// The raw values are the program's last argument.
enum Mode: String {
    /// The servers have their default settings for Redis, and the faults make it forget writes.
    case defaults = ""
    /// With `min_replicas`, failovers must lose no enrolment, and a counter must stop a replay by itself.
    case minReplicas = "--min-replicas"
    /// Each promise is broken on purpose, and the checker must notice.
    case plant = "--plant"

    var forgetsWrites: Bool {
        self == .defaults
    }
}

/// One fault at a time, each after the last has healed, until there have been enough faults and calls.
struct Run: Sendable {
    private static let users = 96
    private static let timeLimit = Duration.seconds(45 * 60)

    let program: String
    let layout: RedisLayout
    let mode: Mode
    let calls: Int
    let faults: Int

    /// With a planted fault, it passes if every kind of violation is caught.
    func perform() throws -> Bool {
        let folder = try Files.makeTemporaryFolder()
        let loop = EventLoop(label: "chaos")
        var hasPassed = false
        do {
            hasPassed = try loop.blockingRun { try await perform(in: folder, on: loop) }
        } catch {
            Console.error.write("\(error)")
        }
        if hasPassed { Files.remove(folder) } else { Console.error.write("The logs are in \(escaped(folder)).") }
        return hasPassed
    }

    private func perform(in folder: String, on loop: EventLoop) async throws -> Bool {
        let network = Network(folder: folder, loop: loop)
        try await network.start()
        let redis = try RedisGroup(layout, minReplicas: mode == .minReplicas ? 1 : 0, in: folder, on: loop)
        let fleet = try Fleet(of: program, on: redis, in: folder, loop: loop)
        defer { for member in fleet.servers + redis.sentinels + redis.nodes { member.send(SIGKILL) } }
        try await redis.start()
        try await fleet.start()
        try await fleet.waitUntilServing()
        for app in [Fleet.strictApp, Fleet.lenientApp] { try await fleet.storePolicy(of: app, enforcing: 100) }
        let saboteur = Saboteur(fleet: fleet, redis: redis, network: network)
        let traffic = Traffic(on: fleet, mode: mode)
        let quotas = QuotaWatch(on: fleet, reportingTo: traffic.history)
        try await loop.concurrently(Self.users + 2) { task in
            switch task {
            case 0:
                defer {
                    traffic.stop()
                    quotas.stop()
                }
                try await makeTrouble(with: saboteur, watching: traffic.history, and: quotas)
            case 1: try await quotas.run(isPlanted: mode == .plant)
            default: try await task.isMultiple(of: 4) ? traffic.runInstallations() : traffic.runUsers()
            }
        }
        if mode == .plant { try await fleet.pauseEnrolment() }
        let enrolments = try await traffic.checkEnrolments()
        let history = traffic.history
        let outcomes = history.outcomes.sorted { $0.value > $1.value }.map { "\($0) \($1)" }.joined(separator: ", ")
        Console.output.write(
            "\(layout)\(mode == .defaults ? "" : " " + mode.rawValue): \(history.calls) calls, \(history.replays) replays, \(enrolments) enrolments, \(faults) faults\n"
                + "  \(outcomes)")
        for violation in History.Violation.allCases {
            let cases = history.violations[violation] ?? []
            Console.output.write(
                "  \(violation.rawValue): \(cases.first.map { "\(cases.count) times, as \($0)" } ?? "never")")
        }
        // Refusals in an outage are quick, so the calls that were asked for are the measure, and not those that were made.
        let verified = history.outcomes["OK", default: 0]
        guard verified > calls / 10 else {
            throw ChaosFailure(description: "only \(verified) proofs were verified, which is too few to show anything")
        }
        return history.violations.count == (mode == .plant ? History.Violation.allCases.count : 0)
    }

    private func makeTrouble(with saboteur: Saboteur, watching history: History, and quotas: QuotaWatch) async throws {
        let fleet = saboteur.fleet
        let redis = saboteur.redis
        let deadline = Moment.now + Self.timeLimit
        func wait(forCalls count: Int) async throws {
            while history.calls < count {
                guard Moment.now < deadline else { throw ChaosFailure(description: "the run is past its time limit") }
                await fleet.loop.sleep(for: .milliseconds(50))
            }
        }
        let revocations = RevocationWatch(on: fleet, reportingTo: history)
        let kinds = Fault.allCases.filter { $0.applies(to: layout) && (mode.forgetsWrites || !$0.losesWrites) }
        for number in 0..<faults {
            try await wait(forCalls: max(history.calls + 2000, calls * (number + 1) / (faults + 1)))
            let fault = kinds[number % kinds.count]
            Console.error.write("\(number + 1) of \(faults), after \(history.calls) calls: \(fault.rawValue)")
            if mode.forgetsWrites, fault.touchesPrimary { quotas.pause() }
            try await saboteur.inflict(fault)
            try await redis.waitUntilHealthy()
            try await fleet.waitUntilServing()
            quotas.resume()
            try await revocations.endAToken()
            await revocations.askEveryServer()
        }
        if mode == .plant {
            // A server that starts without any trace of the revocations looks like one that does not follow it.
            try await revocations.endAToken()
            await redis.nodes[0].ask(on: fleet.loop, "DEL", "attestd:@revocations", "attestd:@first-revocation")
            try await fleet.servers[0].restart(after: SIGKILL, on: fleet.loop)
            try await fleet.waitUntilServing()
            await revocations.askEveryServer()
            await redis.rollBack()
            // Servers that apply this look like servers that judge by their files.
            try await fleet.storePolicy(of: Fleet.strictApp, enforcing: 0)
        }
        try await wait(forCalls: max(calls, history.calls + 2000))
    }
}
