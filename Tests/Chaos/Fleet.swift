import AttestAPI
import AttestGRPC
import AttestNetworking
import AttestService
import AttestSimulator
import AttestStore
import AttestSystem

/// The servers of a run, and a channel to each.
final class Fleet {
    static let app = "shop"
    static let appID = "ABCDE12345.com.example.shop"

    let loop: EventLoop
    let authority = TestAuthority()
    private(set) var servers: [Member] = []
    private(set) var channels: [GRPCChannel] = []

    init(of program: String, on redis: RedisGroup, in folder: String, loop: EventLoop) throws {
        self.loop = loop
        try Files.write(authority.rootsPEM, to: "\(folder)/roots.pem")
        for number in 0..<3 {
            let server = try Member("attestd-\(number)", in: folder)
            try Files.write(
                """
                listen: \(server.endpoint)
                metrics_listen: 127.0.0.1:0
                max_connection_age: 20s
                redis: \(redis.settingsText)
                apps:
                  - name: \(Self.app)
                    app_id: \(Self.appID)
                    environment: development
                    test_roots_file: ../roots.pem
                    require_assert_challenge: false
                    counter_window: 8
                    policy: {admissions_per_second: 1000000, admissions_per_subject_per_hour: 0}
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

    /// Every server can write to every shard, since challenges fall on random ones.
    func waitUntilServing() async throws {
        let request = ChallengeRequest(app: Self.app, subject: try Subject(Array("probe".utf8)), purpose: .assert)
        try await loop.wait(for: "the servers to recover") {
            for channel in Array(repeating: channels, count: 12).joined() {
                guard (try? await AppAttestRPC.challenge.call(request, on: channel)) != nil else { return false }
            }
            return true
        }
    }
}
