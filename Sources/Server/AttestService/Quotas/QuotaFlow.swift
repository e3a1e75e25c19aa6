import AttestCrypto
import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

/// The last step of a `Check` for an action with quotas: it charges a request that would be served.
///
/// Until then the verdict is not final, so `Decider` leaves it to this flow to count a request that it allows.
final class QuotaFlow {
    let action: AppQuotas.Action
    /// What the request is counted under. `Decider` adds the provider that a token names.
    var scope: RequestScope
    /// Another issuer's token that has held, and where the server keeps it.
    var issuerToken: (token: IssuerToken, cacheKey: Digest)?

    private let check: CheckFlow
    private let callersSubject: Subject?
    private let cost: UInt64
    private let completion: CheckFlow.Completion

    init(
        _ action: AppQuotas.Action, for request: CheckRequest, in scope: RequestScope, check: CheckFlow,
        completion: @escaping CheckFlow.Completion
    ) {
        self.action = action
        self.scope = scope
        self.check = check
        self.completion = completion
        callersSubject = request.subject
        cost = request.cost
    }

    /// Whether a request that nobody can be charged for would get round a limit.
    var needsSubject: Bool {
        action.meter.quotas.contains { !$0.isPerApp && !$0.isShadow }
    }

    /// Takes what has become of the request's proof.
    func start(after result: Result<CheckResponse, CallFailure>) {
        guard case .success(let decision) = result, decision.answer == nil else { return completion(result) }
        guard decision.verdict?.reason != .overloaded else { return serve(decision) }
        guard let permit = try? check.shedder.permit() else { return failToCharge(decision, for: .overloaded) }
        // Anyone can name an installation, so without a proof that name is charged nothing.
        let payer = callersSubject ?? (decision.verdict?.isVerified == true ? decision.subject : nil)
        guard callersSubject == nil, action.hasQuotaOfSubject, let payer, let (token, cacheKey) = issuerToken else {
            return charge(payer?.tag, for: decision, holding: permit)
        }
        if let known = token.payer { return charge(known, for: decision, holding: permit) }

        // Another issuer's token names nobody, so it is tied to the first installation that it came with.
        let first = check.app.stores.quotas.payer(ofToken: token.number, until: token.expiresAt, offered: payer.tag)
        first.whenSettled { [self] in
            switch first.outcome {
            case .success(let tag):
                remember(tag, asPayerOf: cacheKey)
                charge(tag, for: decision, holding: permit)
            case .failure(let outage):
                failToCharge(decision, for: .outage(outage))
            }
        }
    }

    private func remember(_ payer: SubjectTag, asPayerOf cacheKey: Digest) {
        let tokens = check.app.lane.server.issuerTokens
        guard var token = tokens.find(cacheKey) else { return }
        token.payer = payer
        tokens.insert(token, for: cacheKey)
    }

    private func charge(_ payer: SubjectTag?, for decision: CheckResponse, holding permit: Permit) {
        guard payer != nil || action.hasQuotaOfApp else { return serve(decision) }
        check.app.quotas.spend(cost, on: action, for: payer) { [self] result in
            permit.release()
            switch result {
            case .success(let spent) where spent.allow: serve(decision, telling: spent)
            case .success(let spent): refuse(decision, for: spent, hasPayer: payer != nil)
            case .failure(let outage): failToCharge(decision, for: .outage(outage))
            }
        }
    }

    private func serve(_ decision: consuming CheckResponse, telling spent: SpendResponse? = nil) {
        check.app.decider.countServed(decision.verdict?.reason ?? .ok, in: scope)
        decision.quotas = spent.map(notice)
        completion(.success(decision))
    }

    private func refuse(_ decision: CheckResponse, for spent: SpendResponse, hasPayer: Bool) {
        let violated = spent.exceeded.filter { !$0.isShadow }
        let failure = Unverified.quotaExceeded(violated, wait: spent.retryAfter)
        let proof = Decider.FailedProof(
            keyID: Array(decision.keyID.utf8), group: decision.keyID.isEmpty ? .strangers : .keyHolders)
        let refusal = response(to: failure, of: hasPayer ? proof : nil).map { denial in
            var refusal = denial
            refusal.answer = CheckResponse.Answer(violated: violated)
            refusal.quotas = notice(of: spent)
            return refusal
        }
        completion(refusal)
    }

    private func failToCharge(_ decision: CheckResponse, for failure: Unverified) {
        guard action.isLimited else { return serve(decision) }
        completion(response(to: failure, of: nil))
    }

    private func response(to failure: Unverified, of proof: Decider.FailedProof?) -> Result<CheckResponse, CallFailure>
    {
        Result { () throws(CallFailure) in
            CheckResponse(try check.app.decider.verdict(for: failure, of: proof, in: scope), subject: scope.subject)
        }
    }

    private func notice(of spent: SpendResponse) -> QuotaNotice {
        QuotaNotice(charge: spent.charge, quotas: spent.quotas, now: check.app.lane.clock.now.unixSeconds)
    }
}
