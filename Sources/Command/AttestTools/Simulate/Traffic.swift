import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestSimulator
import AttestSupport

package struct TrafficPlan: Sendable {
    package var users = 200
    /// Requests a second.
    package var rate = 50
    package var duration = Duration.seconds(60)
    /// Of the requests of users who have a key.
    package var failurePercent = 0.0

    package init() {}
}

/// Simulated users who enrol when the rollout lets them, and make requests at a steady rate.
/// They go on through an outage of Redis or of the server, so that an incident can be rehearsed.
package func runTraffic(_ plan: TrafficPlan, on target: Target, asJSON: Bool) throws {
    let summary = try target.drive { try await Traffic(plan, $0).run() }
    Console.output.write(asJSON ? try jsonLine(summary) : summary.text)
}

/// Programs read these names, so none may change.
private struct TrafficSummary: Encodable, Sendable {
    var requests = 0
    var denied = 0
    /// The requests that got no verdict. `reasons` has their gRPC status.
    var unanswered = 0
    var enrolled = 0
    var reasons: [String: Int] = [:]

    var text: String {
        let commonestFirst = reasons.sorted { ($1.value, $0.key) < ($0.value, $1.key) }
        let rows = commonestFirst.map { reason, count in [reason, grouped(count)] }
        let withoutVerdict = unanswered == 0 ? "" : " and \(grouped(unanswered)) without a verdict"
        return "\(counted(requests, "request")), of which \(grouped(denied)) denied\(withoutVerdict); "
            + "\(counted(enrolled, "user")) enrolled\n" + table([["REASON", "REQUESTS"]] + rows, numericFrom: 1)
    }
}

private final class Traffic {
    private enum Failure: CaseIterable {
        case noProof, forgery, replay
    }

    /// Sooner than `retry_after` says, since a rehearsal is quicker than a rollout.
    private static let enrolmentInterval = Duration.seconds(5)

    private let plan: TrafficPlan
    private let session: Session
    private var summary = TrafficSummary()
    /// The share of a failure that is owed, so that failures come evenly and their number is exact.
    private var failureDebt = 0.0
    private var failures = 0
    private var actions: [String] = []

    init(_ plan: TrafficPlan, _ session: Session) {
        self.plan = plan
        self.session = session
    }

    func run() async throws -> TrafficSummary {
        let channel = try await session.connect()
        let policy = try? await RolloutRPC.getPolicy.call(GetPolicyRequest(app: session.app), on: channel)
        actions = policy?.actions.map(\.action) ?? []
        let users = try session.makeUsers(plan.users)
        let total = max(1, Int(Double(plan.rate) * plan.duration.inSeconds))
        let progress = Progress("requests", total: total)
        let start = Moment.now
        try await session.loop.concurrently(min(total, users.count)) { [self] number in
            var user = users[number]
            var isEnrolled = false
            var nextEnrolment = start
            for turn in stride(from: number, to: total, by: users.count) {
                await session.loop.sleep(for: start + .seconds(Double(turn) / Double(plan.rate)) - .now)
                if !isEnrolled, nextEnrolment <= .now {
                    isEnrolled = try await enrol(user, on: channel)
                    nextEnrolment = .now + Self.enrolmentInterval
                }
                let verdict = try await countedRequest(by: &user, isEnrolled: isEnrolled, on: channel)
                // Redis has lost the key, so the user enrols again as a real app would.
                if verdict?.reason == .keyUnknown { isEnrolled = false }
                progress.advance()
            }
        }
        return summary
    }

    private func enrol(_ user: SimulatedUser, on channel: GRPCChannel) async throws -> Bool {
        let verdict: Verdict
        do {
            let request = ChallengeRequest(app: user.app, subject: user.subject, purpose: .attest)
            guard let challenge = try await AppAttestRPC.challenge.call(request, on: channel).challenge else {
                return false
            }
            verdict = try await AppAttestRPC.attest.call(user.attestation(challenge: challenge.text), on: channel)
                .verdict
        } catch {
            guard error.isTransient else { throw error }
            return false
        }
        switch verdict.reason {
        case .ok, .keyAlreadyRegistered:
            summary.enrolled += 1
            return true
        case .storeUnavailable, .challengeUnknown:
            return false
        default:
            throw ToolFailure("an enrolment was refused with \(verdict.reason.name): \(escaped(verdict.detail))")
        }
    }

    /// Returns nil if the request got no verdict.
    private func countedRequest(by user: inout SimulatedUser, isEnrolled: Bool, on channel: GRPCChannel)
        async throws(Status) -> Verdict?
    {
        summary.requests += 1
        do {
            let verdict = try await request(by: &user, isEnrolled: isEnrolled, on: channel)
            summary.denied += verdict.allow ? 0 : 1
            summary.reasons[verdict.reason.name, default: 0] += 1
            return verdict
        } catch {
            guard error.isTransient else { throw error }
            summary.unanswered += 1
            summary.reasons[error.code.name, default: 0] += 1
            return nil
        }
    }

    /// Requests go to the app's actions at random. Failures come from the older of two releases, as they often do.
    private func labels(forFailure isFailure: Bool) -> RequestLabels {
        let isOld = isFailure || Int.random(in: 0..<5) == 0
        return RequestLabels(action: actions.randomElement() ?? "", clientVersion: isOld ? "1.0" : "2.0")
    }

    /// Nil for a request that is to succeed. The kinds of failure take turns.
    private func nextFailure() -> Failure? {
        failureDebt += plan.failurePercent
        guard failureDebt >= 100 else { return nil }
        failureDebt -= 100
        failures += 1
        return Failure.allCases[failures % Failure.allCases.count]
    }

    private func request(by user: inout SimulatedUser, isEnrolled: Bool, on channel: GRPCChannel) async throws(Status)
        -> Verdict
    {
        let failure = isEnrolled ? nextFailure() : .noProof
        let labels = labels(forFailure: failure != nil)
        let challengeRequest = ChallengeRequest(app: user.app, subject: user.subject, purpose: .assert)
        guard failure != .noProof,
            let challenge = try await AppAttestRPC.challenge.call(challengeRequest, on: channel).challenge
        else {
            let request = EvaluateRequest(
                app: user.app, subject: user.subject, claimsUnsupported: false, labels: labels)
            return try await AppAttestRPC.evaluate.call(request, on: channel).verdict
        }
        // A failure leaves the user's own counter as it was.
        var signer = user
        var request = signer.assertion(
            challenge: challenge.text, fault: failure.map { $0 == .forgery ? .otherKey : .repeatedCounter })
        request.labels = labels
        if failure == nil { user = signer }
        return try await AppAttestRPC.assert.call(request, on: channel).verdict
    }
}
