import AttestCrypto
import AttestGRPC
import AttestModel
package import AttestNetworking
package import AttestRedis
package import AttestService
import AttestSupport
import FoundationEssentials

/// A configuration file, checked in full. docs/reference/configuration.md lists the settings.
package struct Configuration: Sendable {
    package static let usualListen = Endpoint.tcp(host: "127.0.0.1", port: 50051)
    package static let usualHTTPPort: UInt16 = 8471
    package static let usualAPIPort: UInt16 = 8472
    package static let usualMetricsPort: UInt16 = 9464

    package var listen = usualListen
    /// Nil for no HTTP front.
    package var httpListen: Endpoint?
    /// Nil for no JSON API and no console.
    package var apiListen: Endpoint?
    package var metricsListen = Endpoint.tcp(host: "127.0.0.1", port: usualMetricsPort)
    /// 0 is one for each usable CPU.
    package var workers = 0
    /// 0 is as many as keep the workers busy.
    var loops = 0
    var wantsVectorSignatures = true
    package var dataFolder: String
    /// Nil for a private Redis.
    package var redis: RedisSettings?
    package var redisPrefix = "attestd:"
    package var apps: [AppSettings] = []
    var tokens: TokenAuthority?
    var tls: ServingTLS?
    var callers: Callers?
    var allowsAnonymous = false
    var isInEmergencyShadow = false
    var watchesFiles = false
    var logsDenials = false
    /// For the whole server.
    var limits = ServerLimits()

    /// `files` learns of every file that is read, also if the configuration turns out to be wrong.
    package init(
        file: String, environment: [String: String] = ProcessInfo.processInfo.environment,
        files: ConfigurationFiles = ConfigurationFiles()
    ) throws(ConfigurationError) {
        let bytes: [UInt8]
        do {
            bytes = try files.read(file)
        } catch {
            throw ConfigurationError(error.description)
        }
        let yaml: YAML
        do {
            yaml = try YAML.parse(bytes)
        } catch {
            throw ConfigurationError(file: file, line: error.line, setting: "", error.problem)
        }
        dataFolder = Files.resolve("data", from: Files.folder(of: file))
        let source = Setting.Source(file: file, environment: environment, files: files)
        try read(Setting(yaml: yaml, name: "", source: source))
    }

    private mutating func read(_ root: Setting) throws(ConfigurationError) {
        let section = try Section(
            root,
            allowing: [
                "listen", "metrics_listen", "workers", "data_dir", "redis", "tls", "callers", "allow_anonymous",
                "max_connections", "max_connection_age", "emergency_shadow", "watch_files", "http_listen", "tokens",
                "loops", "vector_signatures", "api_listen", "log_denials", "apps",
            ])
        listen = try section["listen"]?.endpoint() ?? listen
        httpListen = try section["http_listen"]?.endpoint()
        apiListen = try section["api_listen"]?.endpoint()
        metricsListen = try section["metrics_listen"]?.endpoint() ?? metricsListen
        workers = try section["workers"]?.integer(in: 0...256) ?? workers
        loops = try section["loops"]?.integer(in: 0...LaneLayout.maxLoops) ?? loops
        wantsVectorSignatures = try section["vector_signatures"]?.flag() ?? wantsVectorSignatures
        dataFolder = try section["data_dir"]?.path() ?? dataFolder
        if let setting = section.group("redis") { try readRedis(setting) }
        limits.connections = try section["max_connections"]?.integer(in: 1...1_000_000) ?? limits.connections
        limits.connectionAge =
            try section["max_connection_age"]?.duration(in: .seconds(1) ... .seconds(365 * 86400))
            ?? limits.connectionAge
        isInEmergencyShadow = try section["emergency_shadow"]?.flag() ?? isInEmergencyShadow
        watchesFiles = try section["watch_files"]?.flag() ?? watchesFiles
        logsDenials = try section["log_denials"]?.flag() ?? logsDenials
        tokens = try section.group("tokens").map(Self.readTokens)
        try readApps(section.required("apps"))
        try readAccess(from: section)
    }

    private static func readTokens(_ group: Setting) throws(ConfigurationError) -> TokenAuthority {
        let section = try Section(group, allowing: ["key_files", "issuer"])
        let files = try section.required("key_files")
        var keys: [TokenKey] = []
        for item in try files.listOrOne() {
            let key = try item.file { TokenKey(try SigningKey(p256PEM: $0)) }
            // In a rotation, two files may hold one key for a while.
            if !keys.contains(key) { keys.append(key) }
        }
        guard !keys.isEmpty else { throw files.problem("needs at least one key; attestd tokens new-key makes one") }
        return TokenAuthority(keys: keys, issuer: try section["issuer"]?.text().trimmed ?? "attestd")
    }

    private mutating func readApps(_ list: Setting) throws(ConfigurationError) {
        var names: Set<String> = []
        for item in try list.list() {
            let app = try AppSettings(item)
            guard names.insert(app.name).inserted else {
                throw item.problem("another app has the name \(quoted(app.name))")
            }
            apps.append(app)
        }
        guard !apps.isEmpty else { throw list.problem("needs at least one app") }
    }
}
