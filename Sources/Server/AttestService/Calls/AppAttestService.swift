package import AttestModel
import AttestNetworking
import AttestStore

/// The calls that a backend makes, on one loop. It finds each call's app, takes a permit and runs its flow.
package final class AppAttestService {
    package typealias CheckCompletion = (Result<CheckResponse, CallFailure>) -> Void

    private let apps: Apps
    package let shedder: LoadShedder

    package init(apps: Apps, limits: LoadShedder.Limits = LoadShedder.Limits()) {
        self.apps = apps
        shedder = LoadShedder(limits, pool: apps.lane.pool)
    }

    package func challenge(_ request: ChallengeRequest, for call: CallContext) async throws(CallFailure)
        -> ChallengeResponse
    {
        let app = try apps.readyToDecide(request.app, for: call)
        guard request.purpose == .assert || !request.isReusable else {
            throw .invalidArgument("reusable is for PURPOSE_ASSERT alone, since each enrolment needs its own challenge")
        }
        let permit = try shedder.permit()
        defer { permit.release() }
        return try await app.challenges.answer(request)
    }

    package func attest(_ request: AttestRequest, for call: CallContext) async throws(CallFailure) -> AttestResponse {
        let app = try apps.readyToDecide(request.proof.app, for: call)
        try request.proof.checkSignedContent(challengeIsRequired: app.settings.requiresAttestChallenge)
        let permit = try shedder.permit(.heavy, for: call.lifetime)
        defer { permit.release() }
        return try await AttestFlow(proof: request.proof, app: app, call: call.lifetime).run()
    }

    /// Unless it throws, it calls `completion` once.
    package func assert(
        _ request: AssertRequest, for call: CallContext,
        completion: @escaping (Result<AssertResponse, CallFailure>) -> Void
    ) throws(CallFailure) {
        let app = try apps.readyToDecide(request.proof.app, for: call)
        try request.proof.checkSignedContent(challengeIsRequired: app.rules.settings.requiresAssertChallenge)
        if request.wantsToken, apps.tokens == nil {
            throw .failedPrecondition("want_token needs tokens.key_files in the configuration")
        }
        let scope = try app.policies.scope(of: .assert, by: request.proof.subject, labels: request.labels)
        let permit = try shedder.permit(.light, for: call.lifetime)
        let extras = AssertFlow.Extras(wantsToken: request.wantsToken, wantsNextChallenge: request.wantsNextChallenge)
        AssertFlow.start(request.proof, with: extras, in: app, scope: scope, for: call.lifetime, holding: permit) {
            outcome in
            completion(outcome.map(AssertResponse.init))
        }
    }

    package func evaluate(_ request: EvaluateRequest, for call: CallContext) async throws(CallFailure)
        -> EvaluateResponse
    {
        let app = try apps.readyToDecide(request.app, for: call)
        let scope = try app.policies.scope(of: .evaluate, by: request.subject, labels: request.labels)
        let permit = try shedder.permit()
        defer { permit.release() }
        let verdict = Promise<Result<Verdict, CallFailure>>()
        let failure = Unverified.noProof(claimsUnsupported: request.claimsUnsupported)
        app.decider.decide(failure, in: scope, completion: verdict.fulfill)
        // In an outage, the hint about keys is left out, and the policy alone decides.
        let keys = (try? await app.stores.keys.keys(of: request.subject, atMost: 1)) ?? []
        return EvaluateResponse(verdict: try await verdict.value.get(), subjectHasKeys: !keys.isEmpty)
    }

    /// Unless it throws, it calls `completion` once, which may be before it returns.
    package func check(_ request: CheckRequest, for call: CallContext, completion: @escaping CheckCompletion)
        throws(CallFailure)
    {
        try checker(for: request.app, of: call.caller).check(request, for: call.lifetime, completion: completion)
    }

    /// For a front that must know the app before it can read the request.
    package func checker(for app: String, of caller: Caller) throws(CallFailure) -> Checker {
        Checker(app: try apps.named(app, for: caller), shedder: shedder)
    }

    /// The headers in which gateways name the subject for any app, in lower case.
    package var subjectHeaders: [[UInt8]] {
        apps.subjectHeaders
    }

    package func linkAccount(_ request: LinkAccountRequest, for call: CallContext) async throws(CallFailure)
        -> LinkAccountResponse
    {
        let app = try apps.named(request.app, for: call)
        let permit = try shedder.permit()
        defer { permit.release() }
        return try await usingRedis { () async throws(StoreUnavailable) in
            let counts = try await app.stores.links.link(request.account, to: request.installation)
            let isBlocked = try await BlockFlow(app: app).extendBlock(of: request.account, to: [request.installation])
            return LinkAccountResponse(
                accountsOnInstallation: counts.accounts, installationsOfAccount: counts.installations,
                isAccountBlocked: isBlocked)
        }
    }
}
