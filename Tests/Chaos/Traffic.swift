import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestSimulator
import AttestTools
import AttestVerifier

/// Users who enrol and assert on any server, and attackers who replay what they see.
final class Traffic {
    let history: History
    private let fleet: Fleet
    private let mode: Mode
    /// Each as it was when it stopped sending.
    private var acknowledged: [SimulatedUser] = []
    private var isStopped = false

    init(on fleet: Fleet, mode: Mode) {
        self.fleet = fleet
        self.mode = mode
        history = History(mode: mode)
    }

    func stop() {
        isStopped = true
    }

    /// One user after another, each for a few hundred assertions.
    func runUsers() async throws {
        while !isStopped {
            var user = try SimulatedUser(
                app: Bool.random() ? Fleet.strictApp : Fleet.lenientApp,
                device: SimulatedDevice(authority: fleet.authority, appID: Fleet.appID))
            guard await enrol(&user) else { continue }
            var sent: [AssertRequest] = []
            for _ in 0..<Int.random(in: 1...400) where !isStopped { try await takeTurn(&user, sent: &sent) }
            acknowledged.append(user)
        }
    }

    /// One installation after another, each of which does everything through `Check`.
    func runInstallations() async throws {
        while !isStopped {
            var app = SimulatedInstallation(
                app: Bool.random() ? Fleet.strictApp : Fleet.lenientApp,
                device: SimulatedDevice(authority: fleet.authority, appID: Fleet.appID))
            guard let admission = await grant(for: app.deviceCall("admission")) else { continue }
            let enrolment = await check(app.enrolment(challenge: admission), by: app, isHonest: true)
            guard enrolment?.verdict?.isVerified == true else { continue }
            var sent: [CheckRequest] = []
            for _ in 0..<Int.random(in: 1...200) where !isStopped { try await takeTurn(&app, sent: &sent) }
            try acknowledge(app)
        }
    }

    /// Call once all is calm. Every user must get in, with a new key if Redis has forgotten the first.
    func checkEnrolments() async throws -> Int {
        for var user in acknowledged {
            var verdict = try await verdictOnFreshProof(by: &user)
            if verdict.reason.advice == .newKey {
                history.count("forgotten enrolments")
                if !mode.forgetsWrites { history.report(.enrolmentLost, "\(user.device.publicKey.id)") }
                user.device = SimulatedDevice(authority: fleet.authority, appID: Fleet.appID)
                if await enrol(&user) { verdict = try await verdictOnFreshProof(by: &user) }
            }
            if !verdict.isVerified { history.report(.lockedOut, "\(verdict.reason.name): \(verdict.detail)") }
        }
        return acknowledged.count
    }

    // Swift 6.3's optimiser crashes if this is inlined into an async function.
    @inline(never) private func acknowledge(_ app: SimulatedInstallation) throws {
        acknowledged.append(try SimulatedUser(app))
    }

    private func enrol(_ user: inout SimulatedUser) async -> Bool {
        guard let challenge = await challenge(for: .attest, of: user) else { return false }
        let request = user.attestation(challenge: challenge)
        let verdict = await call(AppAttestRPC.attest, request)?.verdict
        history.record(verdict, of: request.proof, isHonest: true)
        return verdict?.isVerified == true
    }

    private func verdictOnFreshProof(by user: inout SimulatedUser) async throws -> Verdict {
        for _ in 0..<100 {
            if let challenge = await challenge(for: .assert, of: user),
                let verdict = await call(AppAttestRPC.assert, user.assertion(challenge: challenge))?.verdict,
                !verdict.reason.isOutage
            {
                return verdict
            }
            await fleet.loop.sleep(for: .milliseconds(100))
        }
        throw ChaosFailure(description: "the outage goes on after the last fault")
    }

    private func takeTurn(_ user: inout SimulatedUser, sent: inout [AssertRequest]) async throws {
        guard let challenge = await challenge(for: .assert, of: user) else { return }
        let request = user.assertion(challenge: challenge)
        if Int.random(in: 0..<20) == 0 {
            // A copy races the original, so either or neither may win.
            try await fleet.loop.concurrently(2) { _ in await self.assert(request, isHonest: false) }
        } else {
            await assert(request, isHonest: true)
        }
        sent.append(request)
        guard let old = sent.suffix(Bool.random() ? 1 : 400).randomElement() else { return }
        switch Int.random(in: 0..<20) {
        // The same bytes again.
        case 0...2: await assert(old, isHonest: false)
        // A new counter over an old challenge.
        case 3...4: await assert(user.assertion(challenge: old.proof.challenge), isHonest: false)
        // The same assertion where only its counter can stop it, as in an app with its own challenges.
        case 5...6 where !mode.forgetsWrites:
            var bare = old
            bare.proof.challenge = []
            await assert(bare, isHonest: false)
        // No proof at all.
        case 7:
            let evaluation = EvaluateRequest(app: user.app, subject: user.subject, claimsUnsupported: false)
            if let verdict = await call(AppAttestRPC.evaluate, evaluation)?.verdict {
                history.record(verdict, in: user.app)
            }
        default: break
        }
    }

    private func takeTurn(_ app: inout SimulatedInstallation, sent: inout [CheckRequest]) async throws {
        guard let challenge = await grant(for: app.deviceCall("challenge")) else { return }
        let buysToken = Int.random(in: 0..<4) == 0
        let unsigned = buysToken ? app.deviceCall("token") : app.request("POST", "/pay", action: "pay", body: [1])
        let request = app.sign(unsigned, challenge: challenge)
        if let token = await check(request, by: app, isHonest: true)?.grant {
            var feed = app.request("GET", "/feed", action: "feed")
            feed.headers.token = Array(token.utf8)
            // A token needs no Redis. So the only excuses are that the server started in an outage, or that it was frozen
            // while the token waited for a worker.
            if let verdict = await call(AppAttestRPC.check, feed)?.verdict {
                history.count("tokens")
                let isExcused = verdict.reason == .overloaded || verdict.detail.hasSuffix("read the recent revocations")
                if !verdict.isVerified, !isExcused {
                    history.report(.deviceBlamed, "a token got \(verdict.reason.name)")
                }
            }
        }
        sent.append(request)
        if Int.random(in: 0..<4) == 0, let old = sent.randomElement() { await check(old, by: app, isHonest: false) }
    }

    @discardableResult
    private func check(_ request: CheckRequest, by app: SimulatedInstallation, isHonest: Bool) async -> CheckResponse? {
        guard let response = await call(AppAttestRPC.check, request), let subject = response.subject else { return nil }
        // An enrolment has its proof in its body.
        var object = request.headers.assertion
        if object.isEmpty, case .whole(let body) = request.http.body { object = body }
        let proof = Proof(
            app: app.app, subject: subject, keyID: Array("\(app.device.publicKey.id)".utf8), object: object,
            challenge: request.headers.challenge, signedContent: .request(request.http))
        history.record(response.verdict, of: proof, isHonest: isHonest)
        return response
    }

    private func grant(for request: CheckRequest) async -> String? {
        guard let response = await call(AppAttestRPC.check, request) else { return nil }
        history.count(response.grant == nil ? "refused challenges" : "challenges")
        if response.grant == nil { await fleet.loop.sleep(for: .milliseconds(20)) }
        return response.grant
    }

    private func assert(_ request: AssertRequest, isHonest: Bool) async {
        history.record(await call(AppAttestRPC.assert, request)?.verdict, of: request.proof, isHonest: isHonest)
    }

    private func challenge(for purpose: ChallengePurpose, of user: SimulatedUser) async -> [UInt8]? {
        let request = ChallengeRequest(
            app: user.app, subject: user.subject, purpose: purpose,
            isReusable: purpose == .assert && Int.random(in: 0..<4) == 0)
        guard let response = await call(AppAttestRPC.challenge, request) else { return nil }
        history.count(response.challenge == nil ? response.reason.name : "challenges")
        return response.challenge?.text
    }

    private func call<Request: WireMessage, Response: WireMessage>(_ rpc: RPC<Request, Response>, _ request: Request)
        async -> Response?
    {
        do {
            return try await rpc.call(request, on: fleet.channels[.random(in: fleet.channels.indices)])
        } catch {
            history.count(error.code.name)
            if !error.isTransient { history.report(.deviceBlamed, "\(error)") }
            await fleet.loop.sleep(for: .milliseconds(20))
            return nil
        }
    }
}
