import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestSimulator
import AttestTools

/// The servers of a run, and a channel to each.
///
/// Their files enforce nobody and their stored policies enforce everybody, so a server that judged by its file would
/// allow what it must deny.
final class Fleet {
    static let strictApp = "shop"
    /// Its stored policy has `fail_open`.
    static let lenientApp = "feed"
    static let appID = "ABCDE12345.com.example.shop"

    let loop: EventLoop
    let authority = TestAuthority()
    private(set) var servers: [Member] = []
    private(set) var channels: [GRPCChannel] = []

    init(of program: String, on redis: RedisGroup, in folder: String, loop: EventLoop) throws {
        self.loop = loop
        try Files.write(authority.rootsPEM, to: "\(folder)/roots.pem")
        try TokenKey.create(at: "\(folder)/token-key.pem")
        for number in 0..<3 {
            let server = try Member("attestd-\(number)", in: folder)
            try Files.write(
                """
                listen: \(server.endpoint)
                metrics_listen: 127.0.0.1:0
                max_connection_age: 20s
                redis: \(redis.settingsText)
                tokens: {key_files: [../token-key.pem]}
                apps:
                  - &app
                    name: \(Self.strictApp)
                    app_id: \(Self.appID)
                    environment: development
                    test_roots_file: ../roots.pem
                    require_assert_challenge: false
                    counter_window: 8
                    quotas:
                      - {name: own, limit: \(QuotaWatch.limitOfSubject), window: lifetime, tiers: {plus: 100}}
                      - {name: budget, per: app, limit: \(QuotaWatch.limitOfApp), window: 1s}
                    actions: [{name: pay}, {name: feed, accepts_tokens: true}, {name: chat, quotas: [own, budget]}]
                    policy: {enforce_percent: 0, admissions_per_second: 1000000, admissions_per_subject_per_hour: 0}
                  - <<: *app
                    name: \(Self.lenientApp)
                """, to: "\(server.folder)/attestd.yaml")
            server.arguments = [program, "serve", "--config", "attestd.yaml"]
            servers.append(server)
        }
    }

    func start() async throws {
        for server in servers {
            try server.start()
            try await loop.wait(for: server.name) {
                let channel = try? await GRPCChannel(to: ServerAddress(server.endpoint), on: loop, timeout: .seconds(2))
                channel.map { channels.append($0) }
                return channel != nil
            }
        }
    }

    /// Returns once every server applies it.
    func storePolicy(of app: String, enforcing percent: Double) async throws {
        var change = PolicyUpdate()
        change.fields = [.enforcePercent, .failOpen]
        change.values.enforcePercent = percent
        change.values.failsOpen = app == Self.lenientApp
        try await store(change, in: app)
    }

    func pauseEnrolment() async throws {
        var change = PolicyUpdate()
        change.fields = [.admissionsPerSecond]
        change.values.admissionsPerSecond = 0
        for app in [Self.strictApp, Self.lenientApp] { try await store(change, in: app) }
    }

    private func store(_ change: PolicyUpdate, in app: String) async throws {
        let stored = try await RolloutRPC.updatePolicy.call(
            UpdatePolicyRequest(app: app, change: change), on: channels[0])
        for channel in channels {
            try await loop.wait(for: "a policy to arrive") {
                let applied = try? await RolloutRPC.getPolicy.call(GetPolicyRequest(app: app), on: channel)
                return applied?.policy.version == stored.version
            }
        }
    }

    /// Every server can write to every shard, since challenges fall on random ones.
    func waitUntilServing() async throws {
        let subject = try Subject(Array("probe-\(UInt64.random(in: 0...(.max)))".utf8))
        let request = ChallengeRequest(app: Self.strictApp, subject: subject, purpose: .assert)
        try await loop.wait(for: "the servers to recover") {
            for channel in Array(repeating: channels, count: 12).joined() {
                guard (try? await AppAttestRPC.challenge.call(request, on: channel))?.challenge != nil else {
                    return false
                }
            }
            return true
        }
    }
}
