import AttestCrypto
import AttestModel
import AttestNetworking
import AttestRedis
import AttestService
import AttestSimulator
import AttestStore
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

extension CallContext {
    static var test: CallContext { test(lasting: CallLifetime()) }

    static func test(lasting lifetime: CallLifetime) -> CallContext {
        CallContext(caller: .anonymous, peer: nil, lifetime: lifetime)
    }
}

/// The service on a real Redis, with one user who has one device.
final class Backend {

    let losses = DataLossLog(.silent, clock: .system)
    let redis: LiveRedis
    let keys: KeyService
    let apple: AppleService
    let apps: Apps
    let rollout: RolloutService
    let service: AppAttestService
    var subject: Subject
    var device = makeDevice(.macOS27)

    init(
        _ redis: LiveRedis, prefix: String = "attestd:", verifyAt: Date? = nil,
        limits: LoadShedder.Limits = .init(), readsPolicy: Bool = true,
        configure: (inout AppSettings) -> Void = { _ in }
    ) async throws {
        var app = AppSettings(name: "shop", appID: testAppID)
        app.environment = .development
        app.testRoots = try testRoots()
        app.policy.admissionsPerSecond = 1_000_000
        app.policy.admissionsPerSubjectPerHour = 0
        configure(&app)
        self.redis = redis
        subject = try makeSubject()
        apps = Apps(
            ServerState([app], prefix: prefix, verifyAt: verifyAt, clock: .system, log: .silent, losses: losses),
            redis: redis.client,
            pool: WorkerPool(workers: 2, vector: .standIn(), serving: redis.loop))
        service = AppAttestService(apps: apps, limits: limits)
        rollout = RolloutService(apps: apps)
        keys = KeyService(apps: apps)
        apple = AppleService(apps: apps)
        if readsPolicy { try #require(await apps.synchronize() == nil) }
    }

    var activity: Activity {
        apps.readings["shop"]?.activity ?? Activity()
    }

    func challenge(for purpose: ChallengePurpose, isReusable: Bool = false) async throws -> [UInt8] {
        let request = ChallengeRequest(app: "shop", subject: subject, purpose: purpose, isReusable: isReusable)
        return try #require(await service.challenge(request, for: .test).challenge).text
    }

    func attestation(fault: AttestationFault? = nil, at now: Date = Date()) async throws -> Proof {
        let challenge = try await challenge(for: .attest)
        return proof(device.attest(challenge, fault: fault, at: now), challenge: challenge)
    }

    func assertion(fault: AssertionFault? = nil, challenge given: [UInt8]? = nil) async throws -> Proof {
        let challenge = if let given { given } else { try await challenge(for: .assert) }
        return proof(device.assert(challenge, fault: fault), challenge: challenge)
    }

    func attest(_ proof: Proof) async throws -> Reason {
        try await service.attest(AttestRequest(proof), for: .test).verdict.reason
    }

    func assert(_ proof: Proof) async throws -> Reason {
        try await start(AssertRequest(proof)).value.get().verdict.reason
    }

    func start(_ request: AssertRequest, for call: CallLifetime = CallLifetime()) throws -> Promise<
        Result<AssertResponse, CallFailure>
    > {
        let outcome = Promise<Result<AssertResponse, CallFailure>>()
        try service.assert(request, for: .test(lasting: call), completion: outcome.fulfill)
        return outcome
    }

    func check(_ method: String, _ path: String, _ headers: AppHeaders = AppHeaders(), action: String = "") throws
        -> Promise<Result<CheckResponse, CallFailure>>
    {
        let http = AppRequest(method: bytes(method), path: bytes(path), body: .whole([]))
        let request = CheckRequest(app: "shop", subject: subject, action: action, http: http, headers: headers)
        let outcome = Promise<Result<CheckResponse, CallFailure>>()
        try service.check(request, for: .test, completion: outcome.fulfill)
        return outcome
    }

    func enrolled() async throws -> Backend {
        try #require(await attest(attestation()) == .ok)
        return self
    }

    func revoke() async throws {
        _ = try await keys.revoke(RevokeKeyRequest(app: "shop", keyID: device.publicKey.id, note: ""), for: .test)
    }

    func block(_ other: Subject? = nil, lifts: Bool = false, withInstallations: Bool = true) async throws {
        let request = BlockSubjectRequest(
            app: "shop", subject: other ?? subject, lifts: lifts, note: "", withInstallations: withInstallations)
        _ = try await keys.block(request, for: .test)
    }

    private func proof(_ object: [UInt8], challenge: [UInt8]) -> Proof {
        Proof(
            app: "shop", subject: subject, keyID: bytes(device.publicKey.id.description), object: object,
            challenge: challenge,
            signedContent: .challengeText)
    }
}
