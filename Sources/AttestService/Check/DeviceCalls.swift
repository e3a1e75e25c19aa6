import AttestModel
import AttestNetworking
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// The calls that an app makes under `device_path`. The raw values are the last part of their paths.
private enum DeviceCall: String {
    case admission
    case enrol
    case challenge
    case token

    init?(path: [UInt8], under devicePath: String) {
        let longerThanAnyName = 16
        let name = path.dropFirst(devicePath.utf8.count).prefix(longerThanAnyName).prefix { $0 != UInt8(ascii: "?") }
        self.init(rawValue: String(decoding: name, as: UTF8.self))
    }
}

// attestd answers these itself, under the app's own policy. None is ever served by the backend.
extension AppAttestService {
    func answerDevice(
        _ request: CheckRequest, from subject: Subject?, in app: App, for call: CallContext,
        completion: @escaping CheckCompletion
    ) throws(CallFailure) {
        func refuse(_ status: Int, _ message: String) {
            completion(.success(CheckResponse(CheckResponse.Answer(status, error: message), subject: subject)))
        }
        guard request.answersDeviceCalls,
            let deviceCall = DeviceCall(path: request.http.path, under: app.rules.settings.devicePath)
        else { return refuse(404, "there is no such call") }
        guard request.http.method[...].equals("POST") else { return refuse(405, "this call must be a POST") }
        guard let subject else { return refuse(400, "App-Attest-Installation must be a UUID") }
        let labels = RequestLabels(action: "", clientVersionBytes: request.headers.client)

        switch deviceCall {
        case .admission:
            try otherCalls.admit()
            run(givingBack: otherCalls, completion) { await app.answer(.attest, to: subject) }
        case .challenge:
            try otherCalls.admit()
            run(givingBack: otherCalls, completion) { await app.answer(.assert, to: subject) }
        case .enrol:
            try admit(.heavy, for: call)
            run(givingBack: attestations, completion) { () async throws(CallFailure) in
                try await self.enrol(request.http.body, by: subject, in: app, labels: labels, for: call)
            }
        case .token:
            guard app.tokens != nil else { return refuse(404, "this server issues no tokens") }
            let scope = RequestScope(call: .assert, subject: subject, labels: labels)
            try checkAssertion(of: request, by: subject, in: app, scope: scope, wantsToken: true, for: call) { result in
                completion(result.map { Self.tokenResponse(from: $0, by: subject) })
            }
        }
    }

    private func run(
        givingBack budget: Budget, _ completion: @escaping CheckCompletion,
        _ body: @escaping () async throws(CallFailure) -> CheckResponse
    ) {
        apps.pool.loop.spawn {
            defer { budget.giveBack() }
            do throws(CallFailure) {
                completion(.success(try await body()))
            } catch {
                completion(.failure(error))
            }
        }
    }

    private func enrol(
        _ body: AppRequest.Body, by subject: Subject, in app: App, labels: RequestLabels, for call: CallContext
    )
        async throws(CallFailure) -> CheckResponse
    {
        var enrolment: Enrolment?
        if case .whole(let json) = body {
            do {
                enrolment = try await app.pool.run(.heavy, for: call.lifetime) { Enrolment(json: json) }
            } catch {
                throw .abandoned
            }
        }
        guard let enrolment else {
            let message = "attestd must be shown the whole body, as JSON with key_id, attestation and challenge"
            return CheckResponse(CheckResponse.Answer(400, error: message), subject: subject)
        }
        let proof = Proof(
            app: app.rules.settings.name, subject: subject, keyID: Array(enrolment.keyID.utf8),
            object: Array(enrolment.attestation.utf8), challenge: Array(enrolment.challenge.utf8),
            signedContent: .challengeText)
        let outcome = try await enrol(proof, in: app, labels: labels, for: call)
        var response = CheckResponse(outcome.verdict, subject: subject)
        // Shadow mode allows a failed proof, but the app must learn that its key was not enrolled.
        let hasKey = outcome.verdict.isVerified || outcome.verdict.reason == .keyAlreadyRegistered
        response.answer = hasKey ? CheckResponse.Answer(200, json: "{}") : .denial
        response.keyID = outcome.key?.publicKey.id.description ?? ""
        return response
    }

    private static func tokenResponse(from outcome: AssertResponse, by subject: Subject)
        -> CheckResponse
    {
        var response = CheckResponse(outcome, by: subject)
        response.answer = .denial
        if let token = outcome.token {
            let json = #"{"token":"\#(token.text)","expires_in":\#(secondsUntil(token.expiresAt))}"#
            response.answer = CheckResponse.Answer(200, json: json)
        }
        return response
    }
}

extension App {
    /// A challenge to enrol is one-time. One for assertions is reusable, so that it needs no Redis.
    fileprivate func answer(_ purpose: ChallengePurpose, to subject: Subject) async -> CheckResponse {
        let request = ChallengeRequest(
            app: rules.settings.name, subject: subject, purpose: purpose, isReusable: purpose == .assert)
        guard let outcome = try? await challenge(request) else {
            let outage = CheckResponse.Answer(503, error: "keys cannot be enrolled at the moment")
            return CheckResponse(outage, subject: subject, retryAfter: jittered(Self.waitInOutage))
        }
        guard outcome.reason != .subjectBlocked else { return CheckResponse(.denial, subject: subject) }
        guard let challenge = outcome.challenge else {
            let refusal = CheckResponse.Answer(429, error: "ask again later")
            return CheckResponse(refusal, subject: subject, retryAfter: outcome.retryAfter)
        }
        let text = String(decoding: challenge.text, as: UTF8.self)
        let window = purpose == .assert ? #","counter_window":\#(rules.settings.counterWindow)"# : ""
        let json = #"{"challenge":"\#(text)","expires_in":\#(secondsUntil(challenge.expiresAt))\#(window)}"#
        return CheckResponse(CheckResponse.Answer(200, json: json), subject: subject)
    }
}

/// The app is told a span and not a time, since a phone's clock can be wrong.
private func secondsUntil(_ date: Date) -> Int {
    max(0, Int(date.timeIntervalSinceNow.rounded()))
}
