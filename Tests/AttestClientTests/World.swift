import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestServer
import AttestService
import AttestSimulatedPhone
import AttestSimulator
import AttestStore
import AttestSupport
import AttestTestSupport
import AttestTools
import FoundationEssentials

@testable import AttestClient

/// A phone, a clock, and a backend in front of a real attestd.
final class World: AttestBackend {
    struct Conditions {
        var now = Date()
        var losesNextEnrolmentAnswer = false
        /// In place of attestd's, for every assertion.
        var forcedVerdict: AttestVerdict?
        var reasons: [Reason] = []
        var hasNoChallenges = false
        var events: [AttestEvent] = []
    }

    struct Lost: Error {}

    let phone: SimulatedPhone
    let conditions = Locked(Conditions())
    let subject: Subject
    private let address: ServerAddress
    private let loop = EventLoop(label: "backend")
    private let app = DevelopmentFolder.app

    static func run(_ body: (World, Attestor) async throws -> Void) async throws {
        try await withTemporaryFolder { path in
            let folder = try DevelopmentFolder(at: path, listen: .tcp(host: "127.0.0.1", port: 0))
            let server = try Server(Configuration(file: folder.configurationFile), log: .silent)
            defer { try? server.stop() }
            let world = try World(folder.authority, ServerAddress(server.endpoint))
            defer { world.loop.stop() }
            try await body(world, world.launch())
        }
    }

    private init(_ authority: TestAuthority, _ address: ServerAddress) throws {
        phone = SimulatedPhone(authority: authority, appID: DevelopmentFolder.appID)
        self.address = address
        subject = try makeSubject()
    }

    /// The app starts, with what its keychain holds.
    func launch() -> Attestor {
        // A wait takes no time, and only moves the clock.
        let clock = ClientClock(
            now: { 0 }, date: { self.conditions.withLock { $0.now } }, sleep: { self.pass($0 + 0.001) })
        let keeper = KeyKeeper(
            account: "a", device: phone, storage: phone, clock: clock,
            report: { event in self.conditions.withLock { $0.events.append(event) } })
        return Attestor(keeper: keeper, backend: self)
    }

    func pass(_ seconds: TimeInterval) {
        conditions.withLock { $0.now += seconds }
    }

    var attestedKeys: [String] {
        phone.state.withLock { $0.attestationCalls.map(\.keyID) }
    }

    /// The reasons of the attempts that one request takes.
    func pay(with attestor: Attestor, isSafeToRepeat: Bool = false) async throws -> [Reason] {
        let attempts = Locked<[Reason]>([])
        var request = try SignedRequest(method: "POST", path: "/pay")
        request.isSafeToRepeat = isSafeToRepeat
        try await attestor.send(request) { proof in
            let (reason, verdict) = try await self.check(proof)
            attempts.withLock { $0.append(reason) }
            return ((), verdict)
        }
        return attempts.withLock { $0 }
    }

    func eraseSubject() async throws {
        _ = try await call(KeyRPC.delete, DeleteSubjectRequest(app: app, subject: subject))
    }

    func setPolicy(admit: Double, enforce: Double) async throws {
        var change = PolicyUpdate()
        change.fields = [.admitPercent, .enforcePercent]
        change.values.admitPercent = admit
        change.values.enforcePercent = enforce
        _ = try await call(RolloutRPC.updatePolicy, UpdatePolicyRequest(app: app, change: change))
    }

    func enrolmentChallenge() async throws -> AttestAdmission {
        let answer = try await call(
            AppAttestRPC.challenge, ChallengeRequest(app: app, subject: subject, purpose: .attest))
        guard let text = answer.challenge?.text else { return .refused(retryAfter: answer.retryAfter?.inSeconds ?? 0) }
        return .admitted(challenge: String(decoding: text, as: UTF8.self))
    }

    func assertionChallenge() async throws -> String {
        if conditions.withLock({ $0.hasNoChallenges }) { throw Lost() }
        let answer = try await call(
            AppAttestRPC.challenge, ChallengeRequest(app: app, subject: subject, purpose: .assert))
        return String(decoding: answer.challenge?.text ?? [], as: UTF8.self)
    }

    func enrol(keyID: String, attestation: Data, challenge: String) async throws -> AttestVerdict {
        let request = AttestRequest(proof(attestation, keyID, challenge, over: .challengeText))
        let verdict = try await call(AppAttestRPC.attest, request).verdict
        try conditions.withLock { conditions in
            conditions.reasons.append(verdict.reason)
            defer { conditions.losesNextEnrolmentAnswer = false }
            if conditions.losesNextEnrolmentAnswer { throw Lost() }
        }
        return AttestVerdict(verdict)
    }

    func check(_ sent: AttestProof) async throws -> (Reason, AttestVerdict) {
        switch sent {
        case .absent(let isUnsupported, _):
            let request = EvaluateRequest(app: app, subject: subject, claimsUnsupported: isUnsupported)
            let verdict = try await call(AppAttestRPC.evaluate, request).verdict
            return (verdict.reason, AttestVerdict(verdict))
        case .assertion(let object, let keyID, let challenge):
            let emptyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
            let text = bytes("attestd-v1\n\(challenge)\nPOST\n/pay\n\(emptyHash)")
            let request = AssertRequest(
                proof(object, keyID, challenge, over: .clientData(text)), wantsNextChallenge: true)
            let answer = try await call(AppAttestRPC.assert, request)
            let verdict = AttestVerdict(answer.verdict, next: answer.nextChallenge)
            return (answer.verdict.reason, conditions.withLock { $0.forcedVerdict } ?? verdict)
        }
    }

    private func proof(_ object: Data, _ keyID: String, _ challenge: String, over content: Proof.SignedContent) -> Proof
    {
        Proof(
            app: app, subject: subject, keyID: bytes(keyID), object: Array(object), challenge: bytes(challenge),
            signedContent: content)
    }

    private func call<Request: WireMessage, Response: WireMessage>(_ rpc: RPC<Request, Response>, _ request: Request)
        async throws -> Response
    {
        try await Task(executorPreference: loop) { [self] in
            let channel = try await GRPCChannel(to: address, on: loop, timeout: .seconds(30))
            defer { channel.close() }
            return try await rpc.call(request, on: channel)
        }.value
    }
}

extension AttestVerdict {
    fileprivate init(_ verdict: Verdict, next: Challenge? = nil) {
        self.init(
            verified: verdict.isVerified, allow: verdict.allow,
            clientAction: "CLIENT_ACTION_" + verdict.reason.advice.name,
            retryAfter: verdict.retryAfter?.inSeconds,
            nextChallenge: next.map { String(decoding: $0.text, as: UTF8.self) })
    }
}
