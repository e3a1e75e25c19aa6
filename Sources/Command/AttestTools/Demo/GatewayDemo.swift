import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestSimulator
import AttestSupport

/// The second half of the demo: what a gateway sees of an app that nobody has signed in to.
struct GatewayDemo {
    private let channel: GRPCChannel
    private var app: SimulatedInstallation

    init(app: SimulatedInstallation, channel: GRPCChannel) {
        self.app = app
        self.channel = channel
    }

    /// Whether the server has what this needs, as `serve --dev` has: the usual `device_path`, and two actions.
    func isPossible() async -> Bool {
        // Requests under `device_path` that lack a proof are answered, and count as no failure of the app.
        let challenge = try? await check(app.deviceCall("challenge"))
        let policy = try? await RolloutRPC.getPolicy.call(GetPolicyRequest(app: app.app), on: channel)
        let actions = policy?.actions.map(\.action) ?? []
        return challenge?.grant != nil && actions.contains("feed") && actions.contains("pay")
    }

    mutating func run() async throws {
        let admission = try await grant(for: app.deviceCall("admission"))
        let enrolment = app.enrolment(challenge: admission)
        try await show("5. Installation \(app.identifier) enrols its key", enrolment, expecting: .ok)

        let challenge = try await grant(for: app.deviceCall("challenge"))
        let payment = app.request("POST", "/pay", action: "pay", body: Array(#"{"amount":10}"#.utf8))
        try await showTokens(challenge: challenge, payment: payment)
        try await show("9. The app signs the payment", app.sign(payment, challenge: challenge), expecting: .ok)
        try await showProvider()
    }

    /// It is left out on a server without the provider that `serve --dev` has.
    private func showProvider() async throws {
        let browser = SimulatedInstallation(app: app.app, device: app.device)
        var feed = browser.request("GET", "/feed", action: "feed")
        guard let subject = feed.headers.installationSubject else { return }
        let vouch = IssueTokenRequest(app: app.app, subject: subject, provider: "web")
        guard let token = try? await TokenRPC.issue.call(vouch, on: channel).token else { return }
        feed.headers.token = Array(token.text.utf8)
        try await show(
            "10. A browser has no App Attest, so the backend vouches for it after a CAPTCHA", feed, expecting: .ok)
    }

    private mutating func showTokens(challenge: String, payment: CheckRequest) async throws {
        let purchase = app.sign(app.deviceCall("token"), challenge: challenge)
        let answer = try await check(purchase)
        guard answer.answer?.status != 404 else {
            Console.output.write("\nSteps 6 to 8 are left out, because this server issues no tokens.")
            return
        }
        try show("6. One assertion buys a token", purchase, answeredWith: answer, expecting: .ok)

        var feed = app.request("GET", "/feed", action: "feed")
        feed.headers.token = Array((answer.grant ?? "").utf8)
        try await show("7. The token opens the feed, and Redis is not asked", feed, expecting: .ok)

        var withToken = payment
        withToken.headers.token = feed.headers.token
        try await show("8. The token is not enough for a payment", withToken, expecting: .assertionRequired)
    }

    private func check(_ request: CheckRequest) async throws -> CheckResponse {
        try await AppAttestRPC.check.call(request, on: channel)
    }

    private func grant(for request: CheckRequest) async throws -> String {
        let response = try await check(request)
        guard let grant = response.grant else {
            throw ToolFailure("the server refused a challenge: \(escaped(response.answer?.json ?? ""))")
        }
        return grant
    }

    private func show(_ step: String, _ request: CheckRequest, expecting expected: Reason) async throws {
        try show(step, request, answeredWith: await check(request), expecting: expected)
    }

    private func show(
        _ step: String, _ request: CheckRequest, answeredWith response: CheckResponse, expecting expected: Reason
    ) throws(ToolFailure) {
        let line = String(decoding: request.http.method + [.space] + request.http.path, as: UTF8.self)
        let reason = response.verdict?.reason
        let outcome: String
        if let answer = response.answer {
            let action =
                response.isDenied && reason != nil ? " with App-Attest-Action: \(reason?.advice.name ?? "")" : ""
            outcome = "attestd answers \(answer.status)\(action)"
        } else {
            outcome =
                "the backend gets it, with Attestd-Verified: \(response.verdict?.isVerified == true)"
                + (response.provider.isEmpty ? "" : " and Attestd-Provider: \(escaped(response.provider))")
        }
        Console.output.write("\n\(step)\n   \(line): \(outcome)")
        guard reason == expected else { throw ToolFailure("that verdict should have been \(expected.name)") }
    }
}
