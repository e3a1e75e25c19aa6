import AttestAPI
import AttestEncoding
import AttestGRPC
import AttestNetworking
import AttestService
import AttestSimulator
import AttestStore
import AttestSystem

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
package func runTraffic(_ plan: TrafficPlan, on target: Target, asJSON: Bool) throws {
    let summary = try target.drive { try await Traffic(plan, $0).run() }
    let reasons = summary.reasons.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.map { [$0, grouped($1)] }
    Console.output.write(
        asJSON
            ? try jsonLine(summary)
            : "\(counted(summary.requests, "request")), of which \(grouped(summary.denied)) denied; "
                + "\(counted(summary.enrolled, "user")) enrolled\n"
                + table([["REASON", "REQUESTS"]] + reasons, numericFrom: 1))
}

private final class Traffic {
    /// Programs read these names, so none may change.
    struct Summary: Encodable, Sendable {
        var requests = 0
        var denied = 0
        var enrolled = 0
        var reasons: [String: Int] = [:]
    }

    private enum Failure: CaseIterable {
        case noProof, forgery, replay
    }

    private let plan: TrafficPlan
    private let session: Session
    private var summary = Summary()
    /// The share of a failure that is owed, so that they come evenly and their number is exact.
    private var failureDebt = 0.0
    private var failures = 0

    init(_ plan: TrafficPlan, _ session: Session) {
        (self.plan, self.session) = (plan, session)
    }

    func run() async throws -> Summary {
        let (channel, users) = (try await session.connect(), try session.makeUsers(plan.users))
        let total = max(1, Int(Double(plan.rate) * plan.duration.inSeconds))
        let (progress, start) = (Progress("requests", total: total), Moment.now)
        try await session.loop.concurrently(min(total, users.count)) { [self] number in
            var (user, isEnrolled, nextEnrolment) = (users[number], false, start)
            for turn in stride(from: number, to: total, by: users.count) {
                await session.loop.sleep(for: start + .seconds(Double(turn) / Double(plan.rate)) - .now)
                if !isEnrolled, nextEnrolment <= .now {
                    isEnrolled = try await enrol(user, on: channel)
                    // Sooner than retry_after says, since a rehearsal is quicker than a rollout.
                    nextEnrolment = .now + .seconds(5)
                }
                let verdict = try await request(by: &user, isEnrolled: isEnrolled, on: channel)
                summary.requests += 1
                summary.denied += verdict.allow ? 0 : 1
                summary.reasons[verdict.reason.name, default: 0] += 1
                progress.advance()
            }
        }
        return summary
    }

    private func enrol(_ user: SimulatedUser, on channel: GRPCChannel) async throws -> Bool {
        let request = ChallengeRequest(app: user.app, subject: user.subject, purpose: .attest)
        guard let challenge = try await AppAttestRPC.challenge.call(request, on: channel).challenge else {
            return false
        }
        let verdict = try await AppAttestRPC.attest.call(user.attestation(challenge: challenge.text), on: channel)
            .verdict
        guard verdict.isVerified || verdict.reason == .storeUnavailable else {
            throw ToolFailure("an enrolment was refused with \(verdict.reason.name): \(escaped(verdict.detail))")
        }
        summary.enrolled += verdict.isVerified ? 1 : 0
        return verdict.isVerified
    }

    /// Nil for a request that is to succeed. The kinds take turns.
    private func nextFailure() -> Failure? {
        failureDebt += plan.failurePercent
        guard failureDebt >= 100 else { return nil }
        (failureDebt, failures) = (failureDebt - 100, failures + 1)
        return Failure.allCases[failures % Failure.allCases.count]
    }

    private func request(by user: inout SimulatedUser, isEnrolled: Bool, on channel: GRPCChannel) async throws
        -> Verdict
    {
        let failure = isEnrolled ? nextFailure() : .noProof
        guard failure != .noProof else {
            let request = EvaluateRequest(app: user.app, subject: user.subject, claimsUnsupported: false)
            return try await AppAttestRPC.evaluate.call(request, on: channel).verdict
        }
        let challenge = try await user.challenge(for: .assert, on: channel)
        var signer = user
        let request = signer.assertion(
            challenge: challenge, fault: failure.map { $0 == .forgery ? .otherKey : .repeatedCounter })
        if failure == nil { user = signer }
        return try await AppAttestRPC.assert.call(request, on: channel).verdict
    }
}
