package import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import AttestVerifier

// `Check` decides a whole HTTP request. It finds out which of the other calls the request stands for, and makes it.
// Nothing that comes from the device makes it throw.
extension AppAttestService {
    package typealias CheckCompletion = (Result<CheckResponse, CallFailure>) -> Void

    /// The header in which a gateway names the subject for this app, in lower case.
    package func subjectHeader(of app: String, for caller: Caller) throws(CallFailure) -> String? {
        try apps.named(app, for: caller).rules.settings.subjectHeader
    }

    /// Unless it throws, it calls `completion` once, which may be before it returns.
    package func check(_ request: CheckRequest, for call: CallContext, completion: @escaping CheckCompletion)
        throws(CallFailure)
    {
        let app = try apps.readyToDecide(request.app, for: call)
        let subject = request.subject ?? request.headers.installationSubject
        if request.http.path.starts(with: app.rules.settings.devicePath.utf8) {
            return try answerDevice(request, from: subject, in: app, for: call, completion: completion)
        }
        let labels = RequestLabels(action: request.action, clientVersionBytes: request.headers.client)
        let scope = try app.scope(of: request.headers.callKind, by: subject, labels: labels)
        if scope.call == .evaluate {
            let failure = Unverified.noProof(claimsUnsupported: request.headers.claimsUnsupported)
            return refuse(failure, in: app, scope: scope, completion: completion)
        }
        guard let subject else {
            let detail = "subject: expected one from the caller, or a UUID in App-Attest-Installation, saw neither"
            return completion(.success(try app.response(to: .refused(.malformed, detail: detail), in: scope)))
        }
        if scope.call == .token {
            try checkToken(request.headers.token, of: subject, in: app, scope: scope, for: call, completion: completion)
        } else {
            try checkAssertion(of: request, by: subject, in: app, scope: scope, wantsToken: false, for: call) {
                result in
                completion(result.map { CheckResponse($0, by: subject) })
            }
        }
    }

    func checkAssertion(
        of request: CheckRequest, by subject: Subject, in app: App, scope: RequestScope, wantsToken: Bool,
        for call: CallContext, completion: @escaping AssertFlow.Completion
    ) throws(CallFailure) {
        let proof = Proof(
            app: request.app, subject: subject, keyID: request.headers.keyID, object: request.headers.assertion,
            challenge: request.headers.challenge, signedContent: .request(request.http))
        guard request.http.canBeVerified else {
            let method = quoted(request.http.method, limit: 16)
            let failure = Unverified.refused(.bodyUnseen, detail: "body: expected all of it for a \(method), saw less")
            try otherCalls.admit()
            return app.refuse(failure, of: proof, in: scope, among: .strangers) { [otherCalls] result in
                otherCalls.giveBack()
                completion(result)
            }
        }
        try startAssert(
            AssertRequest(proof, wantsToken: wantsToken), in: app, scope: scope, for: call, completion: completion)
    }
}

extension App {
    func response(to failure: Unverified, in scope: RequestScope) throws(CallFailure) -> CheckResponse {
        CheckResponse(try verdict(for: failure, in: scope), subject: scope.subject)
    }
}

extension AppHeaders {
    /// A token is ignored beside an assertion.
    fileprivate var callKind: CallKind {
        if !assertion.isEmpty { return .assert }
        return token.isEmpty ? .evaluate : .token
    }
}

extension CheckResponse {
    init(_ response: AssertResponse, by subject: Subject) {
        self.init(response.verdict, subject: subject)
        // The device may have spelled the identifier in another alphabet.
        keyID = response.keyID?.description ?? ""
        risk = response.risk
    }
}
