import AttestModel
import AttestNetworking
import AttestSupport
import FoundationEssentials

/// The check of a token that the server has not seen: verify it on a worker, and remember it. Redis is not asked.
// Sendable because it belongs to one thread at a time, and its worker reads only what no longer changes.
final class TokenFlow: Job, @unchecked Sendable {
    typealias Outcome = Result<CheckedToken, Unverified>

    let call: CallLifetime
    let weight = JobWeight.light
    private let check: () throws(Unverified) -> CheckedToken
    private let completion: (Outcome) -> Void
    /// It keeps this value if the call is over before a worker gets to it.
    private var outcome = Outcome.failure(.abandoned)

    init(
        for call: CallLifetime, check: @escaping () throws(Unverified) -> CheckedToken,
        completion: @escaping (Outcome) -> Void
    ) {
        self.call = call
        self.check = check
        self.completion = completion
    }

    func perform() {
        outcome = Result(catching: check)
    }

    func finish() {
        completion(outcome)
    }
}

extension AppAttestService {
    func checkToken(
        _ token: [UInt8], of subject: Subject, in app: App, scope: RequestScope, for call: CallContext,
        completion: @escaping CheckCompletion
    ) throws(CallFailure) {
        // A server without keys cannot give the app a better token, so there too the app must sign its request.
        guard let authority = app.tokens, scope.action?.settings.acceptsTokens == true else {
            let failure = Unverified.refused(.assertionRequired, detail: "proof: expected an assertion, saw a token")
            return refuse(failure, in: app, scope: scope, completion: completion)
        }
        let key = TokenAuthority.cacheKey(of: token, for: subject, in: app.rules)
        if let known = authority.checked.find(key) {
            return conclude(.success(known), in: app, scope: scope, completion: completion)
        }
        try admit(.light, for: call)
        let flow = TokenFlow(for: call.lifetime) { [rules = app.rules] () throws(Unverified) in
            try authority.check(token, of: subject, in: rules.settings)
        } completion: { [self] outcome in
            otherCalls.giveBack()
            if case .success(let checked) = outcome { authority.checked.insert(checked, for: key) }
            conclude(outcome, in: app, scope: scope, completion: completion)
        }
        app.pool.submit(flow)
    }

    private func conclude(
        _ outcome: TokenFlow.Outcome, in app: App, scope: RequestScope, completion: @escaping CheckCompletion
    ) {
        let failure: Unverified
        switch outcome {
        case .success(let token) where Date() < token.expiresAt:
            var response = CheckResponse(app.verified(in: scope), subject: scope.subject)
            response.keyID = token.keyID
            response.risk = token.riskMetric.map { Risk(metric: $0, reportedAt: Risk.unknownTime) }
            return completion(.success(response))
        case .success(let token):
            failure = .tokenInvalid(
                expected: "an unexpired one", seen: "one that expired at \(token.expiresAt.rfc3339)")
        case .failure(let refusal):
            failure = refusal
        }
        refuse(failure, in: app, scope: scope, completion: completion)
    }
}
