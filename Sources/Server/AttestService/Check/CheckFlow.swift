import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import AttestVerifier

/// One `Check` call, which decides a whole HTTP request. It finds out what the request brings, and starts the flow
/// for that.
///
/// Nothing that devices send makes it throw, and neither does the amount that they send. A gateway that cannot get a
/// check refuses the request or serves it, so every such failure would take a site down or be a way round the check.
struct CheckFlow {
    typealias Completion = AppAttestService.CheckCompletion

    let app: App
    let shedder: LoadShedder
    let call: CallLifetime

    /// Unless it throws, it calls `completion` once, which may be before it returns.
    func start(_ request: CheckRequest, completion: @escaping Completion) throws(CallFailure) {
        let subject = request.subject ?? request.headers.installationSubject
        switch (PathMeaning(of: request.http.path, devicePath: app.rules.devicePath), request.expected) {
        case (.deviceCall(let deviceCall), .anyRequest), (.deviceCall(let deviceCall), .deviceCall):
            DeviceCallFlow(check: self, request: request).start(deviceCall, from: subject, completion: completion)
        case (.deviceCall, .requestForBackend), (.unknownDeviceCall, _), (_, .deviceCall):
            completion(.success(CheckResponse(.init(404, error: "there is no such call"), subject: subject)))
        case (.ordinary, _) where !request.isPathCut:
            try checkRequestForBackend(request, by: subject, isAmbiguous: false, completion: completion)
        case (.ordinary, _), (.ambiguous, _):
            try checkRequestForBackend(request, by: subject, isAmbiguous: true, completion: completion)
        }
    }

    private func checkRequestForBackend(
        _ request: CheckRequest, by subject: Subject?, isAmbiguous: Bool, completion: @escaping Completion
    ) throws(CallFailure) {
        // The gateway may have chosen the wrong action for an ambiguous path, so the app's own policy decides.
        var scope = try scope(of: request, by: subject, action: isAmbiguous ? "" : request.action)
        var completion = completion
        if let metered = app.quotas.action(named: request.action) {
            scope.isDeniedInOverload = metered.isLimited && !app.policies.isInEmergencyShadow
            let charging = QuotaFlow(metered, for: request, in: scope, check: self, completion: completion)
            scope.charging = charging
            completion = charging.start
        }
        if request.wasShed { return decideFromMemory(.overloaded, in: scope, completion: completion) }
        if isAmbiguous { return decide(.ambiguousPath, in: scope, completion: completion) }
        do {
            try checkProof(of: request, in: scope, completion: completion)
        } catch {
            guard error == .overloaded else { throw error }
            decideFromMemory(.overloaded, in: scope, completion: completion)
        }
    }

    func scope(of request: CheckRequest, by subject: Subject?, action: String) throws(CallFailure)
        -> RequestScope
    {
        var labels = RequestLabels(action: action, clientVersionBytes: request.headers.client)
        guard let (issuer, _) = issuerToken(in: request) else {
            return try app.policies.scope(of: request.callKind, by: subject, labels: labels)
        }
        labels.provider = issuer.provider
        return try app.policies.scope(of: .token, by: subject, labels: labels)
    }

    /// Only the first proof is judged. attestd's own come before the providers', which have the configuration's order.
    private func issuerToken(in request: CheckRequest) -> (issuer: Issuer, token: [UInt8])? {
        guard request.callKind == .evaluate else { return nil }
        for issuer in app.issuers {
            if let token = request.headers.other(named: issuer.settings.header) { return (issuer, token) }
        }
        return nil
    }

    func checkProof(of request: CheckRequest, in scope: RequestScope, completion: @escaping Completion)
        throws(CallFailure)
    {
        if let (issuer, token) = issuerToken(in: request) {
            return try IssuerTokenFlow(check: self, issuer: issuer, scope: scope, completion: completion).start(token)
        }
        switch (scope.call, scope.subject) {
        case (.assert, let subject?):
            try checkAssertion(of: request, by: subject, in: scope, wantsToken: false) { result in
                switch result {
                case .success(let outcome): completion(.success(CheckResponse(outcome, by: subject)))
                case .failure(let failure): completion(.failure(failure))
                }
            }
        case (.token, let subject?):
            try TokenFlow(check: self, scope: scope, completion: completion).start(request.headers.token, of: subject)
        case (.assert, nil), (.token, nil):
            decideFromMemory(.proofWithoutSubject, in: scope, completion: completion)
        default:
            decide(.noProof(claimsUnsupported: request.headers.claimsUnsupported), in: scope, completion: completion)
        }
    }

    func checkAssertion(
        of request: CheckRequest, by subject: Subject, in scope: RequestScope, wantsToken: Bool,
        completion: @escaping AssertFlow.Completion
    ) throws(CallFailure) {
        let proof = Proof(
            app: request.app, subject: subject, keyID: request.headers.keyID, object: request.headers.assertion,
            challenge: request.headers.challenge, signedContent: .request(request.http))
        guard request.http.canBeVerified else {
            let permit = try shedder.permit()
            let failed = Decider.FailedProof(proof: proof, group: .strangers)
            return AssertFlow.decide(
                .bodyUnseen(of: request.http), of: failed, in: app, scope: scope,
                completion: permit.held(until: completion))
        }
        let permit = try shedder.permit(.light, for: call)
        AssertFlow.start(
            proof, with: AssertFlow.Extras(wantsToken: wantsToken), in: app, scope: scope, for: call,
            holding: permit, startBy: shedder.latestStart(ofCheck: call), completion: completion)
    }

    /// Decides a request whose proof is missing or has failed.
    func decide(
        _ failure: Unverified, of failed: Decider.FailedProof? = nil, in scope: RequestScope,
        completion: @escaping Completion
    ) {
        // Overload must not turn a refusal that is already certain into one that fail_open would serve.
        guard failure.dependsOnStanding else { return decideFromMemory(failure, in: scope, completion: completion) }
        guard let permit = try? shedder.permit() else {
            return decideFromMemory(.overloaded, in: scope, completion: completion)
        }
        let respond: Decider.Completion = { result in
            completion(result.map { CheckResponse($0, subject: scope.subject) })
        }
        app.decider.decide(failure, of: failed, in: scope, completion: permit.held(until: respond))
    }

    private func decideFromMemory(_ failure: Unverified, in scope: RequestScope, completion: Completion) {
        do {
            completion(
                .success(CheckResponse(try app.decider.verdict(for: failure, in: scope), subject: scope.subject)))
        } catch {
            completion(.failure(error))
        }
    }
}

extension Unverified {
    static let proofWithoutSubject = Unverified.refused(
        .malformed, detail: "subject: expected one from the caller, or a UUID in App-Attest-Installation, saw neither")

    fileprivate static let ambiguousPath = Unverified.refused(
        .malformed, detail: "path: expected one with a single meaning, saw one with a segment \".\" or \"..\"")

    fileprivate static func bodyUnseen(of request: AppRequest) -> Unverified {
        .refused(.bodyUnseen, detail: "body: expected all of it for a \(quoted(request.method, limit: 16)), saw less")
    }
}

extension CheckRequest {
    /// A token is ignored beside an assertion.
    fileprivate var callKind: CallKind {
        if !headers.assertion.isEmpty { return .assert }
        return headers.token.isEmpty ? .evaluate : .token
    }
}

extension CheckResponse {
    init(_ outcome: AssertFlow.Outcome, by subject: Subject) {
        self.init(outcome.verdict, subject: subject)
        // The device may have spelled the identifier in another alphabet.
        keyID = outcome.accepted?.keyID.description ?? ""
        risk = outcome.accepted?.risk
    }
}
