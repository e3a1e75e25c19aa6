import AttestNetworking
import AttestRedis
import AttestService
import AttestSimulator
import AttestStore
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

@testable import AttestServer

private let minimal = "apps:\n  - name: shop\n    app_id: \(testAppID)\n"

private let grant = "token: hunter2-0123456789, services: [KeyService]"

private let minimalAsUTF16: [UInt8] = [0xFF, 0xFE] + minimal.utf8.flatMap { [$0, 0] }

private func load(_ content: [UInt8]) async throws -> Configuration {
    try await withTemporaryFolder { folder in
        try Data(content).write(to: URL(filePath: "\(folder)/a.yaml"))
        try Files.write(testAuthority.rootsPEM, to: "\(folder)/roots.pem")
        var configuration = try Configuration(
            file: "\(folder)/a.yaml", environment: ["SECRET": "hunter2${X}", "N": "7"])
        configuration.dataFolder = configuration.dataFolder.replacing(folder, with: "FOLDER")
        return configuration
    }
}

@Suite struct ConfigurationTests {
    @Test func theDefaultsAreTheDocumentedOnes() async throws {
        #expect(
            try await load(bytes(minimal)).summary == """
                listen   127.0.0.1:50051
                metrics  127.0.0.1:9464
                workers  one for each usable CPU
                redis    private, with its data in FOLDER/data
                app      shop: ABCDE12345.com.example.shop, production, Apple's roots
                         attest: challenge required (15m), receipt at most 5m old and kept
                         assert: challenge required (5m), counter window 0
                         builds: any category
                         check: device calls under /app-attest/, subject from the installation, tokens last 15m, \
                overbooking up to 1
                         policy until the first update: admit_percent=100 enforce_percent=100 \
                admissions_per_second=90 admissions_per_subject_per_hour=10 assertions_per_key_per_minute=0 \
                allow_unsupported=false fail_open=false ramp=none
                """)
    }

    @Test func everySettingIsRead() async throws {
        let configuration = try await load(
            bytes(
                """
                listen: "[::]:1"
                metrics_listen: localhost:2
                allow_anonymous: yes
                workers: ${N}
                redis: {url: "redis://:${SECRET}@cache/2", prefix: "p:", timeout: 2s, cluster: false, min_replicas: 0}
                apps:
                  - &shop
                    name: shop
                    app_id: \(testAppID)
                    environment: Development
                    test_roots_file: roots.pem
                    require_attest_challenge: false
                    require_assert_challenge: No
                    attest_challenge_ttl: 1h
                    assert_challenge_ttl: 90 s
                    receipt_max_age: 2m
                    keep_receipts: false
                    counter_window: 64
                    allowed_categories: [testflight, app_store]
                    denied_bundle_versions: [1.10]
                    policy: {admit_percent: 12.5%, enforce_percent: 1, admissions_per_second: 1_000, fail_open: true}
                  - {name: copy, <<: *shop}
                """))
        let app = """
            ABCDE12345.com.example.shop, development, test roots
                     attest: challenge optional (1h), receipt at most 2m old and not kept
                     assert: challenge optional (1m30s), counter window 64
                     builds: app_store, testflight; not version "1.10"
                     check: device calls under /app-attest/, subject from the installation, tokens last 15m, \
            overbooking up to 1
                     policy until the first update: admit_percent=12.5 enforce_percent=1 admissions_per_second=1000 \
            admissions_per_subject_per_hour=10 assertions_per_key_per_minute=0 allow_unsupported=false \
            fail_open=true ramp=none
            """
        #expect(
            configuration.summary == """
                listen   [::]:1
                metrics  localhost:2
                workers  7
                redis    cache:6379, database 2, prefix "p:"
                app      shop: \(app)
                app      copy: \(app)
                """)
        #expect(configuration.redis?.password == "hunter2${X}" && configuration.redis?.timeout == .seconds(2))
    }

    @Test(arguments: [
        bytes("\u{FEFF}" + minimal), bytes(minimal.replacing("\n", with: " \r\n")), bytes("---\n" + minimal + "---\n"),
        minimalAsUTF16, bytes("redis:\n  # url: x\n" + minimal.dropLast()),
    ])
    func aFileAsPeopleSaveItIsTheSame(content: [UInt8]) async throws {
        #expect(try await load(content).summary == load(bytes(minimal)).summary)
    }

    private static let mistakes: [(text: String, message: String)] = [
        ("", "1: apps: is required"), ("apps: []", "1: apps: needs at least one app"),
        (
            "\(minimal)    counter_windw: 4",
            #"4: apps[0].counter_windw: is not a setting (did you mean "counter_window"?)"#
        ),
        (
            "\(minimal)    counter_window: 65",
            #"4: apps[0].counter_window: expected a whole number from 0 to 64, saw "65""#
        ),
        ("\(minimal)    name: other", "4: apps[0].name: is set twice, here and on line 2"),
        ("\(minimal)\(minimal.dropFirst(6))", #"4: apps[1]: another app has the name "shop""#),
        ("\(minimal)    assert_challenge_ttl: 300", "4: apps[0].assert_challenge_ttl: expected a duration with a unit"),
        ("\(minimal)    test_roots_file: roots.pem", "4: apps[0].test_roots_file: is refused in production"),
        ("\(minimal)    allowed_categories: app_store", "4: apps[0].allowed_categories: expected a list"),
        ("\(minimal)    policy:\n      admit_percent: 5", "4: apps[0].policy: enforce_percent (100.0) may not exceed"),
        ("\(minimal)\tkeep_receipts: no", "indent with spaces, not tabs"),
        (minimal.replacing("ABCDE12345.", with: ""), "3: apps[0].app_id: expected the 10-character App ID prefix"),
        ("\(minimal)    environment:", "4: apps[0].environment: expected one of development, production, saw nothing"),
        ("workers:\u{A0}1\n\(minimal)", "line 1 has a no-break space"),
        ("```yaml\n\(minimal)", "remove the Markdown fence"),
        ("\(minimal)listen: 0.0.0.0:1", "4: listen: 0.0.0.0:1 is not a loopback address"),
        ("\(minimal)workers: ${UNSET}", #"4: workers: the environment variable "UNSET" is not set"#),
        ("\(minimal)workers: ${SECRET}", #"saw "${SECRET}""#),
        ("\(minimal)redis: redis://:hunter2@cache", "4: redis: expected a group of settings"),
        ("\(minimal)redis: {url: 'redis://cache', prefix: '{a}'}", "4: redis.prefix: expected up to 64"),
        ("\(minimal)redis: {url: 'http://:hunter2@cache'}", "4: redis.url: expected a URL that starts with"),
        (
            "\(minimal)redis: {url: 'redis://a', ca_file: roots.pem}",
            "4: redis.ca_file: needs a url that starts with rediss"
        ),
        ("\(minimal)redis: {url: 'redis://a/1', cluster: true}", "4: redis.cluster: needs a url with a host, and"),
        ("\(minimal)redis: {sentinel: {addresses: [], master: m}}", "4: redis.sentinel.addresses: needs at least one"),
        ("\(minimal)tls: {key_file: a}", "4: tls.certificate_file: is required"),
        ("\(minimal)tls: {certificate_file: roots.pem, key_file: roots.pem}", "expected a PEM private key"),
        ("\(minimal)callers: []", "4: callers: needs at least one caller"),
        ("\(minimal)callers: [{name: a}]", "4: callers[0]: needs a token or a certificate_name"),
        ("\(minimal)callers: [{name: a, token: hunter2}]", "4: callers[0].token: expected a token of 16"),
        ("\(minimal)callers: [{name: a, certificate_name: b}]", "needs tls.client_ca_file"),
        ("\(minimal)callers: [{name: a, \(grant), apps: [shoop]}]", "4: callers[0].apps[0]: expected one of shop"),
        ("\(minimal)callers: [{name: a, \(grant), apps: []}]", "4: callers[0].apps: needs at least one of shop"),
        (
            "\(minimal)callers: [{name: a, \(grant)}, {name: b, \(grant)}]",
            "4: callers[1]: has the name or the credentials"
        ),
        ("\(minimal)---\nworkers: 1", "5: expected one YAML document"),
        ("apps: &a [*a]", "1: the file nests too deeply"),
        ("x" + String(repeating: "\u{301}", count: 31) + ": 1", "1: expected text, saw more than 30 combining marks"),
    ]

    @Test(arguments: mistakes)
    func aMistakeIsNamedWithItsLine(text: String, message: String) async throws {
        let error = try #require(await #expect(throws: ConfigurationError.self) { try await load(bytes(text)) })
        #expect(error.description.contains("/a.yaml:") && error.description.contains(message), "\(error)")
        #expect(!error.description.contains("hunter2"))
    }
}
