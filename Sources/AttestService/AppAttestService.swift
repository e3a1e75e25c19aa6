package import AttestModel
package import AttestNetworking
import AttestStore

/// The calls that a backend makes, on one loop. It admits each call, finds its app and runs the flow.
package final class AppAttestService {
    /// How many calls may be in progress. These bound the worker pool's queues and Redis's pipeline too.
    package struct Limits: Sendable {
        package var attestations = 512
        package var otherCalls = 2048
        package var patienceOfAttestations = Patience(
            usual: .seconds(2), short: .milliseconds(200), shortBeyond: 128)
        package var patienceOfOtherCalls = Patience(
            usual: .milliseconds(500), short: .milliseconds(50), shortBeyond: 1024)

        package init() {}
    }

    let apps: Apps
    package let attestations: Budget
    package let otherCalls: Budget
    let limits: Limits
    /// The calls that were refused because they would have waited too long for a worker.
    package internal(set) var refusalsForWaiting: UInt64 = 0

    package init(apps: Apps, limits: Limits = Limits()) {
        self.limits = limits
        self.apps = apps
        attestations = Budget(limits.attestations)
        otherCalls = Budget(limits.otherCalls)
    }

    package func challenge(_ request: ChallengeRequest, for call: CallContext) async throws(CallFailure)
        -> ChallengeResponse
    {
        let app = try apps.readyToDecide(request.app, for: call)
        guard request.purpose == .assert || !request.isReusable else {
            throw .invalidArgument("reusable is for PURPOSE_ASSERT alone, since each enrolment needs its own challenge")
        }
        try otherCalls.admit()
        defer { otherCalls.giveBack() }
        return try await app.challenge(request)
    }

    package func attest(_ request: AttestRequest, for call: CallContext) async throws(CallFailure) -> AttestResponse {
        let proof = request.proof
        let app = try apps.readyToDecide(proof.app, for: call)
        try proof.checkSignedContent(challengeIsRequired: app.rules.settings.requiresAttestChallenge)
        try admit(.heavy, for: call)
        defer { attestations.giveBack() }
        return try await enrol(proof, in: app, labels: .none, for: call)
    }

    /// The caller must hold a place among the attestations.
    func enrol(_ proof: Proof, in app: App, labels: RequestLabels, for call: CallContext) async throws(CallFailure)
        -> AttestResponse
    {
        let scope = RequestScope(call: .attest, subject: proof.subject, labels: labels)
        do {
            return try await app.attest(proof, in: scope, for: call.lifetime)
        } catch {
            return AttestResponse(verdict: try app.verdict(for: error, of: proof, in: scope, among: .strangers))
        }
    }

    /// Unless it throws, it calls `completion` once.
    package func assert(
        _ request: AssertRequest, for call: CallContext,
        completion: @escaping (Result<AssertResponse, CallFailure>) -> Void
    ) throws(CallFailure) {
        let app = try apps.readyToDecide(request.proof.app, for: call)
        try request.proof.checkSignedContent(challengeIsRequired: app.rules.settings.requiresAssertChallenge)
        guard app.tokens != nil || !request.wantsToken else {
            throw .failedPrecondition("want_token needs tokens.key_files in the configuration")
        }
        let scope = try app.scope(of: .assert, by: request.proof.subject, labels: request.labels)
        try startAssert(request, in: app, scope: scope, for: call, completion: completion)
    }

    func startAssert(
        _ request: AssertRequest, in app: App, scope: RequestScope, for call: CallContext,
        completion: @escaping AssertFlow.Completion
    ) throws(CallFailure) {
        try admit(.light, for: call)
        AssertFlow.start(request, in: app, scope: scope, for: call.lifetime) { [otherCalls] result in
            otherCalls.giveBack()
            completion(result)
        }
    }

    package func evaluate(_ request: EvaluateRequest, for call: CallContext) async throws(CallFailure)
        -> EvaluateResponse
    {
        let app = try apps.readyToDecide(request.app, for: call)
        let scope = try app.scope(of: .evaluate, by: request.subject, labels: request.labels)
        try otherCalls.admit()
        defer { otherCalls.giveBack() }
        // In an outage, the hint about keys is left out, and the policy alone decides.
        let block = app.keys.isBlocked(request.subject)
        let keys = try? await app.keys.keys(of: request.subject, atMost: 1)
        let isBlocked = (try? await block.value) == true
        let failure: Unverified = isBlocked ? .subjectBlocked : .noProof(claimsUnsupported: request.claimsUnsupported)
        return EvaluateResponse(
            verdict: try app.verdict(for: failure, in: scope),
            subjectHasKeys: keys?.isEmpty == false)
    }

    package func linkAccount(_ request: LinkAccountRequest, for call: CallContext) async throws(CallFailure)
        -> LinkAccountResponse
    {
        let app = try apps.named(request.app, for: call)
        try otherCalls.admit()
        defer { otherCalls.giveBack() }
        return try await usingRedis { () async throws(StoreUnavailable) in
            let block = app.keys.isBlocked(request.account)
            let counts = try await app.links.link(request.account, to: request.installation)
            return LinkAccountResponse(
                accountsOnInstallation: counts.accounts, installationsOfAccount: counts.installations,
                isAccountBlocked: try await block.value)
        }
    }
}
