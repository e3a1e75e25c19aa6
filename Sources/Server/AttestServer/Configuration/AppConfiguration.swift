import AttestModel
import AttestService
import AttestStore
import AttestSupport
import AttestVerifier

extension AppSettings {
    private static let settingNames = [
        "name", "app_id", "environment", "test_roots_file", "require_attest_challenge", "require_assert_challenge",
        "attest_challenge_ttl", "assert_challenge_ttl", "receipt_max_age", "keep_receipts", "counter_window",
        "allowed_categories", "denied_bundle_versions", "challenges_per_subject_per_minute", "apple", "policy",
        "device_path", "subject_header", "admission_overbooking", "token_ttl", "actions", "min_os_version",
        "token_requests_per_minute", "debug_secrets", "providers", "quotas",
    ]

    private static let maxActions = 64
    private static let maxAppIDs = 16

    init(_ group: Setting) throws(ConfigurationError) {
        let section = try Section(group, allowing: Self.settingNames)
        let name = try section.required("name").plainName()
        let appIDSetting = try section.required("app_id")
        let appIDs = try appIDSetting.listOrOne().map { (item) throws(ConfigurationError) in try item.appID() }
        guard (1...Self.maxAppIDs).contains(appIDs.count) else {
            throw appIDSetting.problem("needs 1 to \(Self.maxAppIDs) App IDs, and has \(appIDs.count)")
        }
        self.init(name: name, appID: appIDs[0])
        otherAppIDs = Array(appIDs.dropFirst())
        environment =
            try section["environment"]?.choice(of: AppEnvironment.allCases.map { ($0.rawValue, $0) }) ?? environment
        testRoots = try section["test_roots_file"]?.testRoots(for: environment)

        let lifetimes = Duration.milliseconds(1) ... .seconds(30 * 86400)
        requiresAttestChallenge = try section["require_attest_challenge"]?.flag() ?? requiresAttestChallenge
        requiresAssertChallenge = try section["require_assert_challenge"]?.flag() ?? requiresAssertChallenge
        attestChallengeLifetime =
            try section["attest_challenge_ttl"]?.duration(in: lifetimes) ?? attestChallengeLifetime
        assertChallengeLifetime =
            try section["assert_challenge_ttl"]?.duration(in: lifetimes) ?? assertChallengeLifetime
        challengesPerSubjectPerMinute =
            try section["challenges_per_subject_per_minute"]?.integer() ?? challengesPerSubjectPerMinute
        receiptMaxAge =
            try section["receipt_max_age"]?.duration(in: .seconds(1) ... .seconds(90 * 86400)) ?? receiptMaxAge
        keepsReceipts = try section["keep_receipts"]?.flag() ?? keepsReceipts
        counterWindow = try section["counter_window"]?.integer(in: 0...64) ?? counterWindow

        for item in try section.group("allowed_categories")?.list() ?? [] {
            builds.allowedCategories.insert(try item.choice(of: Array(Build.Category.named)))
        }
        for item in try section.group("denied_bundle_versions")?.list() ?? [] {
            builds.deniedBundleVersions.insert(try item.text().trimmed)
        }
        minOSVersion = try section["min_os_version"]?.value("a version such as 17.0") { OSVersion($0.trimmed) }
        apple = try section.group("apple").map { (group) throws(ConfigurationError) in
            try AppleSettings(group, for: environment)
        }
        if let group = section.group("policy") { policy = try Policy(group, allowing: PolicyField.scalars) }

        devicePath = try section["device_path"]?.devicePath() ?? devicePath
        subjectHeader = try section["subject_header"]?.headerName(
            "a header that only your gateway sets, such as X-User-Id")
        admissionOverbooking = try section["admission_overbooking"]?.integer(in: 1...1000) ?? admissionOverbooking
        tokenLifetime = try section["token_ttl"]?.duration(in: .seconds(1) ... .seconds(7 * 86400)) ?? tokenLifetime
        tokenRequestsPerMinute = try section["token_requests_per_minute"]?.integer() ?? tokenRequestsPerMinute
        if let list = section.group("debug_secrets") { try readDebugSecrets(list) }
        if let list = section.group("providers") { try readProviders(list) }
        if let list = section.group("quotas") { try readQuotas(list) }
        if let list = section.group("actions") { try readActions(list) }
    }

    private mutating func readActions(_ list: Setting) throws(ConfigurationError) {
        for item in try list.list(atMost: Self.maxActions, of: "actions") {
            let action = try ActionSettings(item, providers: providers.map(\.name), quotas: quotas.map(\.name))
            guard !actions.contains(where: { $0.name == action.name }) else {
                throw item.problem("another action has the name \(quoted(action.name))")
            }
            actions.append(action)
        }
    }
}

extension ActionSettings {
    fileprivate init(_ group: Setting, providers: [String], quotas: [String]) throws(ConfigurationError) {
        let section = try Section(
            group, allowing: ["name", "accepts_tokens", "accepts_providers", "quotas", "cost", "policy"])
        self.init(name: try section.required("name").plainName())
        acceptsTokens = try section["accepts_tokens"]?.flag() ?? acceptsTokens
        for item in try section.group("accepts_providers")?.listOrOne() ?? [] {
            guard !providers.isEmpty else { throw item.problem("needs the app to have providers") }
            acceptedProviders.append(try item.choice(of: providers.map { (key: $0, value: $0) }))
        }
        try readQuotas(in: section, among: quotas)
        if let group = section.group("policy") { policy = try Policy(group, allowing: PolicyField.ofActions) }
    }
}

extension Policy {
    fileprivate init(_ group: Setting, allowing fields: [PolicyField]) throws(ConfigurationError) {
        let section = try Section(group, allowing: fields.map(\.rawValue))
        self.init()
        for field in fields {
            guard let setting = section[field.rawValue] else { continue }
            switch field.storage {
            case .percent(let path): self[keyPath: path] = try setting.percent()
            case .rate(let path): self[keyPath: path] = try setting.integer()
            case .flag(let path): self[keyPath: path] = try setting.flag()
            case .ramp: break
            }
        }
        if let problem = percentageProblem { throw (section["enforce_percent"] ?? group).problem(problem) }
    }
}

extension Setting {
    func plainName() throws(ConfigurationError) -> String {
        try value("1 to 64 lower-case letters, digits, \"-\", \"_\" and \".\"") { text in
            let isPlain = text.utf8.allSatisfy { $0.isLowercaseLetter || $0.isDigit || "-_.".utf8.contains($0) }
            return isPlain && (1...64).contains(text.utf8.count) ? text : nil
        }
    }

    /// The closing slash may be left out.
    fileprivate func devicePath() throws(ConfigurationError) -> String {
        try value("a path below the root, such as /app-attest/") { text in
            let path = text.trimmed
            let isPlain = path.utf8.allSatisfy { $0.isVisible && !"?#".utf8.contains($0) }
            guard isPlain, path.hasPrefix("/"), path != "/" else { return nil }
            return path.hasSuffix("/") ? path : path + "/"
        }
    }

    /// The app sets the `App-Attest-` headers, and `Attestd-Caller` holds a secret.
    func headerName(_ expected: String) throws(ConfigurationError) -> String {
        try value("the name of \(expected)") { text in
            let name = text.trimmed.lowercased()
            let isPlain = name.utf8.allSatisfy { $0.isLowercaseLetter || $0.isDigit || "-_.".utf8.contains($0) }
            let isTaken = name.hasPrefix("app-attest-") || name == "attestd-caller"
            return isPlain && !isTaken && !name.isEmpty ? name : nil
        }
    }

    fileprivate func appID() throws(ConfigurationError) -> String {
        try value(
            "the 10-character App ID prefix, a dot and the bundle identifier, such as ABCDE12345.com.example.shop"
        ) {
            let parts = $0.trimmed.utf8.split(
                separator: UInt8(ascii: "."), maxSplits: 1, omittingEmptySubsequences: false)
            guard parts.count == 2, parts[0].count == 10, parts[0].allSatisfy({ $0.isUppercaseLetter || $0.isDigit }),
                !parts[1].isEmpty, parts[1].allSatisfy({ $0.isVisible && !"*,;\"'".utf8.contains($0) })
            else { return nil }
            return $0.trimmed
        }
    }

    fileprivate func testRoots(for environment: AppEnvironment) throws(ConfigurationError) -> TrustRoots {
        guard environment == .development else {
            throw problem(
                "is refused in production, where only Apple's roots are trusted; set environment: development")
        }
        return try file(TrustRoots.init(pem:))
    }
}
