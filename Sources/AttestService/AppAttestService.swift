import AttestEncoding
package import AttestNetworking
package import AttestRedis
import AttestStore
package import FoundationEssentials

/// The calls that a backend makes, on one loop. It admits each call, finds its app and runs the flow.
package final class AppAttestService {
    /// How many calls may be in progress. These bound the worker pool's queues and Redis's pipeline too.
    package struct Limits: Sendable {
        package var attestations = 512
        package var otherCalls = 2048

        package init() {}
    }

    private let apps: [String: App]
    private let attestations: Budget
    private let otherCalls: Budget

    package init(
        apps: [AppSettings], redis: RedisClient, prefix: String, pool: WorkerPool, verifyAt: Date?,
        limits: Limits = Limits()
    ) {
        // Replayed traffic must not enrol keys that live traffic would then find. No app's name can hold an @.
        let prefix = verifyAt == nil ? prefix : prefix + "@replay:"
        self.apps = Dictionary(
            uniqueKeysWithValues: apps.map {
                ($0.name, App($0, redis: redis, prefix: prefix, pool: pool, verifyAt: verifyAt))
            })
        attestations = Budget(limits.attestations)
        otherCalls = Budget(limits.otherCalls)
    }

    package func challenge(_ request: ChallengeRequest) async throws(CallFailure) -> ChallengeResponse {
        let app = try app(named: request.app)
        try admit(to: otherCalls)
        defer { otherCalls.giveBack() }
        do {
            let challenge = try await app.issueChallenge(for: request.purpose, to: request.subject).value
            return ChallengeResponse(reason: .ok, challenge: challenge)
        } catch {
            throw .unavailable("Redis is unavailable: \(error)")
        }
    }

    package func attest(_ request: AttestRequest, for call: CallLifetime) async throws(CallFailure) -> AttestResponse {
        let app = try app(named: request.proof.app)
        try request.proof.checkSignedContent(challengeIsRequired: app.rules.settings.requiresAttestChallenge)
        try admit(to: attestations)
        defer { attestations.giveBack() }
        do {
            return try await app.attest(request.proof, for: call)
        } catch {
            return AttestResponse(verdict: try error.verdict())
        }
    }

    /// Unless it throws, it calls `completion` once.
    package func assert(
        _ request: AssertRequest, for call: CallLifetime,
        completion: @escaping (Result<AssertResponse, CallFailure>) -> Void
    ) throws(CallFailure) {
        let app = try app(named: request.proof.app)
        try request.proof.checkSignedContent(challengeIsRequired: app.rules.settings.requiresAssertChallenge)
        try admit(to: otherCalls)
        AssertFlow.start(request, in: app, for: call) { [otherCalls] result in
            otherCalls.giveBack()
            completion(result)
        }
    }

    private func app(named name: String) throws(CallFailure) -> App {
        guard let app = apps[name] else { throw .notFound("the configuration has no app named \(quoted(name))") }
        return app
    }

    private func admit(to budget: Budget) throws(CallFailure) {
        guard budget.take() else { throw .unavailable("the server is overloaded; try again") }
    }
}
