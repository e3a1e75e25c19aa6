import AttestEncoding
import AttestGRPC
package import AttestNetworking
package import AttestRedis
package import AttestService
import AttestSystem
import FoundationEssentials

/// A configuration file, checked in full. docs/configuration.md lists the settings.
package struct Configuration: Sendable {
    package static let usualListen = Endpoint.tcp(host: "127.0.0.1", port: 50051)
    package static let usualMetricsPort: UInt16 = 9464

    package var listen = usualListen
    package var metricsListen = Endpoint.tcp(host: "127.0.0.1", port: usualMetricsPort)
    /// 0 is one for each usable CPU.
    package var workers = 0
    package var dataFolder: String
    /// Nil for a private Redis.
    package var redis: RedisSettings?
    package var redisPrefix = "attestd:"
    package var apps: [AppSettings] = []
    var tls: TLSContext?
    var callers: Callers?
    var allowsAnonymous = false
    /// For the whole server.
    var limits = ServerLimits()

    package init(
        file: String, environment: [String: String] = ProcessInfo.processInfo.environment
    ) throws(ConfigurationError) {
        let bytes: [UInt8]
        do {
            bytes = try Files.read(file)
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
        try read(Setting(yaml: yaml, name: "", source: Setting.Source(file: file, environment: environment)))
    }

    private mutating func read(_ root: Setting) throws(ConfigurationError) {
        let section = try Section(
            root,
            allowing: [
                "listen", "metrics_listen", "workers", "data_dir", "redis", "tls", "callers", "allow_anonymous",
                "max_connections", "max_connection_age", "apps",
            ])
        listen = try section["listen"]?.endpoint() ?? listen
        metricsListen = try section["metrics_listen"]?.endpoint() ?? metricsListen
        workers = try section["workers"]?.integer(in: 0...256) ?? workers
        dataFolder = try section["data_dir"]?.path() ?? dataFolder
        if let setting = section.group("redis") { try readRedis(setting) }
        limits.connections = try section["max_connections"]?.integer(in: 1...1_000_000) ?? limits.connections
        limits.connectionAge =
            try section["max_connection_age"]?.duration(in: .seconds(1) ... .seconds(365 * 86400))
            ?? limits.connectionAge
        try readApps(section.required("apps"))
        try readAccess(from: section)
    }

    private mutating func readApps(_ list: Setting) throws(ConfigurationError) {
        for item in try list.list() {
            let app = try AppSettings(item)
            guard !apps.contains(where: { $0.name == app.name }) else {
                throw item.problem("another app has the name \(quoted(app.name))")
            }
            apps.append(app)
        }
        guard !apps.isEmpty else { throw list.problem("needs at least one app") }
    }
}
