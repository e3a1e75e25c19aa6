import AttestCrypto
import AttestHTTP
import AttestModel
package import AttestNetworking
package import AttestSimulator
import AttestSupport

/// A folder with all that a server needs in order to accept simulated devices: an authority, and a configuration.
package struct DevelopmentFolder {
    package struct Options: Sendable {
        package var metricsPort: UInt16 = 0
        package var httpPort: UInt16 = 0
        package var apiPort: UInt16 = 0
        package var workers = 0
        package var loops = 0
        package var wantsVectorSignatures = true
        package var allowsParallelAssertions = false
        package var keepsReceipts = true
        /// For a benchmark, which signs long before it sends.
        package var acceptsLateProofs = false
        package var usesTLS = false
        /// It is served on loopback for as long as the folder's value lives.
        package var standsInForApple = false

        package init() {}
    }

    package static let usualPath = ".attestd-dev"
    package static let usualAuthorityFile = "\(usualPath)/authority.pem"
    package static let app = "demo"
    package static let appID = "ABCDE12345.com.example.demo"

    package let path: String
    package let authority: TestAuthority
    private var apple: SimpleHTTPServer?

    /// Keeps the authority, the token key and the debug secret that are there, so that devices and tokens stay valid, and writes the rest anew.
    package init(at path: String, listen: Endpoint, options: Options = Options()) throws {
        self.path = path
        authority = try TestAuthority(keptIn: path)
        if !Files.exists("\(path)/token-key.pem") { try TokenKey.create(at: "\(path)/token-key.pem") }
        if !Files.exists(debugSecretFile) { try Files.write(hex(secureRandomBytes(32)) + "\n", to: debugSecretFile) }
        if options.usesTLS { try Files.write(authority.loopbackServerPEM(), to: "\(path)/server.pem") }
        let tlsSection = options.usesTLS ? "tls: {certificate_file: server.pem, key_file: server.pem}\n" : ""
        let lifetimes = ["attest_challenge_ttl", "assert_challenge_ttl", "receipt_max_age"]
        let lateSettings = lifetimes.map { "\($0): 1h" } + ["challenges_per_subject_per_minute: 0"]
        let lateSection = options.acceptsLateProofs ? lateSettings.map { "    \($0)\n" }.joined() : ""
        let appleSection = options.standsInForApple ? try startAppleStandIn() : ""
        try Files.write(
            """
            # attestd serve --dev writes this file at each start. Copy it to change it.
            listen: "\(listen)"
            http_listen: 127.0.0.1:\(options.httpPort)
            api_listen: 127.0.0.1:\(options.apiPort)
            metrics_listen: 127.0.0.1:\(options.metricsPort)
            workers: \(options.workers)
            loops: \(options.loops)
            vector_signatures: \(options.wantsVectorSignatures)
            tokens:
              key_files: [token-key.pem]
            apps:
              - name: \(Self.app)
                app_id: \(Self.appID)
                environment: development
                test_roots_file: roots.pem
                keep_receipts: \(options.keepsReceipts)
                counter_window: \(options.allowsParallelAssertions ? 64 : 0)
                debug_secrets:
                  - {name: dev, secret_file: debug-secret}
                providers:
                  - name: web  # a backend vouches for its clients with TokenService/IssueToken
                actions:
                  - name: pay
                  - name: feed
                    accepts_tokens: true
                    accepts_providers: [web]
                policy:
                  admissions_per_second: 1000000  # simulated devices do not call Apple
                  admissions_per_subject_per_hour: 0

            """ + lateSection + appleSection + tlsSection, to: configurationFile)
    }

    /// Returns the app's `apple` section.
    private mutating func startAppleStandIn() throws -> String {
        let standIn = AppleStandIn(authority: authority, teamID: String(Self.appID.prefix(10)))
        let server = try SimpleHTTPServer(at: .tcp(host: "127.0.0.1", port: 0)) { standIn.answer($0) }
        apple = server
        try Files.write(standIn.keyFileText, to: "\(path)/AuthKey.p8")
        return """
                apple:  # a stand-in, which ends with attestd serve --dev
                  team_id: \(standIn.teamID)
                  key_id: \(standIn.keyID)
                  private_key_file: AuthKey.p8
                  risk_url: http://\(server.endpoint)
                  device_check_url: http://\(server.endpoint)

            """
    }

    package var configurationFile: String {
        "\(path)/attestd.yaml"
    }

    package var debugSecretFile: String {
        "\(path)/debug-secret"
    }

    /// What to try against a server that runs on this folder.
    package func welcome(to address: Endpoint, http: Endpoint?, api: Endpoint?, program: String) -> String {
        """

        attestd is listening on \(address), for development. Gateways and HTTP clients use \(http?.description ?? "no port").
        The console and the JSON API are at http://\(api?.description ?? "no port")/
        App "\(Self.app)" trusts a test authority, and no real device. Its files and data are in \(escaped(path)).
        A stand-in answers for Apple. It takes the base64 of "device:" and any name as a DeviceCheck token.
        For the Xcode simulator and CI, give DebugAttestDevice this App ID and secret:

          \(Self.appID)
          export ATTESTD_DEBUG_SECRET="$(cat \(escaped(debugSecretFile)))"

        In another terminal, from this folder, try:

          \(escaped(program)) demo --address \(address)
          \(escaped(program)) bench --address \(address)
          \(escaped(program)) simulate traffic --failures 5% --duration 10s --address \(address)
          \(escaped(program)) rollout status --address \(address)
          \(escaped(program)) keys export --address \(address)
          grpcurl -plaintext \(address) describe attestd.v1.AppAttestService
          grpcurl -plaintext -d '{"app": "\(Self.app)", "subject": "user-1", "purpose": "PURPOSE_ATTEST"}' \\
            \(address) attestd.v1.AppAttestService/Challenge
          grpcurl -plaintext -d '{"app": "\(Self.app)", "device_token": "\(simulatedDeviceToken(of: "phone"))"}' \\
            \(address) attestd.v1.DeviceCheckService/ClaimOffer

        Ctrl-C stops the server.
        """
    }
}

extension TestAuthority {
    /// Makes one if the folder has none, and writes its roots beside it.
    init(keptIn folder: String) throws {
        if !Files.exists(folder) {
            try Files.makeFolder(folder)
            try Files.write("*\n", to: "\(folder)/.gitignore")
        }
        let file = "\(folder)/authority.pem"
        if !Files.exists(file) { try Files.write(TestAuthority().fileText, to: file) }
        try self.init(file: file)
        try Files.write(rootsPEM, to: "\(folder)/roots.pem")
    }

    package init(file: String) throws(ToolFailure) {
        do {
            try self.init(fileText: Files.readText(file))
        } catch let failure as SystemFailure {
            throw ToolFailure("\(failure); attestd simulate authority, or serve --dev, makes a test authority")
        } catch {
            throw ToolFailure("\(escaped(file)) is not a test authority: \(error)")
        }
    }
}
