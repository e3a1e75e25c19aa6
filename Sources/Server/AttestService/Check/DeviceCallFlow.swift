import AttestModel
import AttestNetworking
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// One request under `device_path`. attestd answers it itself, under the app's own policy, and no backend serves it.
struct DeviceCallFlow {
    let check: CheckFlow
    let request: CheckRequest

    private var app: App {
        check.app
    }

    private var labels: RequestLabels {
        RequestLabels(action: "", clientVersionBytes: request.headers.client)
    }

    /// It calls `completion` once, which may be before it returns.
    func start(_ deviceCall: DeviceCall, from subject: Subject?, completion: @escaping CheckFlow.Completion) {
        func refuse(_ status: Int, _ message: String) {
            completion(.success(CheckResponse(CheckResponse.Answer(status, error: message), subject: subject)))
        }
        guard request.http.method[...].equals("POST") else { return refuse(405, "this call must be a POST") }
        guard let subject else { return refuse(400, "App-Attest-Installation must be a UUID") }
        if deviceCall == .token, app.lane.server.tokens == nil { return refuse(404, "this server issues no tokens") }

        do {
            try make(deviceCall, for: subject, completion: completion)
        } catch {
            completion(error == .overloaded ? .success(Self.overloaded(subject)) : .failure(error))
        }
    }

    private func make(_ deviceCall: DeviceCall, for subject: Subject, completion: @escaping CheckFlow.Completion)
        throws(CallFailure)
    {
        guard !request.wasShed else { throw .overloaded }
        switch deviceCall {
        case .admission:
            let permit = try check.shedder.permit()
            spawn(permit.held(until: completion)) { await challenge(for: .attest, to: subject) }
        case .challenge:
            let permit = try check.shedder.permit()
            spawn(permit.held(until: completion)) { await challenge(for: .assert, to: subject) }
        case .enrol:
            let permit = try check.shedder.permit(.heavy, for: check.call)
            spawn(permit.held(until: completion)) { () async throws(CallFailure) in try await enrol(subject) }
        case .token:
            let scope = RequestScope(call: .assert, subject: subject, labels: labels)
            try check.checkAssertion(of: request, by: subject, in: scope, wantsToken: true) { result in
                completion(result.map { tokenResponse(from: $0, by: subject) })
            }
        case .quotas:
            try listQuotas(of: subject, completion: completion)
        }
    }

    func spawn(
        _ completion: @escaping CheckFlow.Completion, _ body: @escaping () async throws(CallFailure) -> CheckResponse
    ) {
        app.lane.pool.loop.spawn {
            do throws(CallFailure) {
                completion(.success(try await body()))
            } catch {
                completion(.failure(error))
            }
        }
    }

    /// A challenge to enrol is one-time. One for assertions is reusable, so that it needs no Redis.
    private func challenge(for purpose: ChallengePurpose, to subject: Subject) async -> CheckResponse {
        let request = ChallengeRequest(
            app: app.settings.name, subject: subject, purpose: purpose, isReusable: purpose == .assert)
        guard let outcome = try? await app.challenges.answer(request) else {
            let outage = CheckResponse.Answer(503, error: "keys cannot be enrolled at the moment")
            return CheckResponse(outage, subject: subject, retryAfter: jittered(Decider.waitInOutage))
        }
        guard outcome.reason != .subjectBlocked else { return CheckResponse(.denial, subject: subject) }
        guard let challenge = outcome.challenge else {
            let refusal = CheckResponse.Answer(429, error: "ask again later")
            return CheckResponse(refusal, subject: subject, retryAfter: outcome.retryAfter)
        }
        let text = String(decoding: challenge.text, as: UTF8.self)
        let window = purpose == .assert ? #","counter_window":\#(app.settings.counterWindow)"# : ""
        let json = #"{"challenge":"\#(text)","expires_in":\#(secondsUntil(challenge.expiresAt))\#(window)}"#
        return CheckResponse(CheckResponse.Answer(200, json: json), subject: subject)
    }

    private func enrol(_ subject: Subject) async throws(CallFailure) -> CheckResponse {
        guard let enrolment = try await readEnrolment() else {
            let message = "attestd must be shown the whole body, as JSON with key_id, attestation and challenge"
            return CheckResponse(CheckResponse.Answer(400, error: message), subject: subject)
        }
        let proof = Proof(
            app: app.settings.name, subject: subject, keyID: enrolment.keyID, object: enrolment.attestation,
            challenge: enrolment.challenge, signedContent: .challengeText)
        let outcome = try await AttestFlow(proof: proof, app: app, call: check.call, labels: labels).run()
        var response = CheckResponse(outcome.verdict, subject: subject)
        // Shadow mode allows a failed proof, but the app must learn that its key was not enrolled.
        let hasKey = outcome.verdict.isVerified || outcome.verdict.reason == .keyAlreadyRegistered
        response.answer = hasKey ? CheckResponse.Answer(200, json: "{}") : .denial
        response.keyID = outcome.key?.publicKey.id.description ?? ""
        return response
    }

    private func readEnrolment() async throws(CallFailure) -> Enrolment? {
        guard case .whole(let json) = request.http.body else { return nil }
        do {
            return try await app.lane.pool.run(.heavy, for: check.call) { Enrolment(json: json) }
        } catch {
            throw .abandoned
        }
    }

    private func tokenResponse(from outcome: AssertFlow.Outcome, by subject: Subject) -> CheckResponse {
        guard outcome.verdict.reason != .overloaded else { return Self.overloaded(subject) }
        var response = CheckResponse(outcome, by: subject)
        response.answer = .denial
        if let token = outcome.token {
            let json = #"{"token":"\#(token.text)","expires_in":\#(secondsUntil(token.expiresAt))}"#
            response.answer = CheckResponse.Answer(200, json: json)
        }
        return response
    }

    /// No gateway serves one of these calls, so here a 503 opens no door.
    static func overloaded(_ subject: Subject) -> CheckResponse {
        let answer = CheckResponse.Answer(503, error: "the server is overloaded; try again")
        return CheckResponse(answer, subject: subject, retryAfter: jittered(Decider.waitInOutage))
    }

    /// The app is told a span and not a time, since a phone's clock can be wrong.
    private func secondsUntil(_ date: Date) -> Int {
        max(0, Int(date.timeIntervalSince(app.lane.clock.now).rounded()))
    }
}
