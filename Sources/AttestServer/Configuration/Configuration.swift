import AttestEncoding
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
                "listen", "metrics_listen", "workers", "data_dir", "redis", "tls", "callers", "allow_anonymous", "apps",
            ])
        try section.refuse("tls", asNotBuilt: "TLS")
        try section.refuse("callers", asNotBuilt: "caller authentication")
        try readListen(from: section)
        metricsListen = try section["metrics_listen"]?.endpoint() ?? metricsListen
        workers = try section["workers"]?.integer(in: 0...256) ?? workers
        dataFolder = try section["data_dir"]?.path() ?? dataFolder
        if let setting = section.group("redis") { try readRedis(setting) }
        try readApps(section.required("apps"))
    }

    private mutating func readListen(from section: Section) throws(ConfigurationError) {
        let allowsAnonymous = try section["allow_anonymous"]?.flag() ?? false
        guard let setting = section["listen"] else { return }
        listen = try setting.endpoint()
        guard allowsAnonymous || listen.isLoopback else {
            throw setting.problem(
                "\(listen) is not a loopback address, and without callers anyone who reaches it may call; "
                    + "set allow_anonymous: true if the network keeps strangers out")
        }
    }

    private mutating func readRedis(_ group: Setting) throws(ConfigurationError) {
        let section = try Section(
            group, allowing: ["url", "ca_file", "cluster", "sentinel", "prefix", "timeout", "min_replicas"])
        try section.refuse("ca_file", asNotBuilt: "TLS to Redis")
        try section.refuse("sentinel", asNotBuilt: "Redis Sentinel")
        if try section["cluster"]?.flag() == true { try section.refuse("cluster", asNotBuilt: "Redis Cluster") }
        if try section["min_replicas"]?.integer(in: 0...99) ?? 0 > 0 {
            try section.refuse("min_replicas", asNotBuilt: "waiting for replicas")
        }

        let url = try section.required("url")
        let text = try url.text().trimmed
        var settings: RedisSettings
        do {
            settings = try RedisSettings(url: text)
        } catch {
            throw url.problem(error.description)
        }
        settings.timeout = try section["timeout"]?.duration(in: .milliseconds(1) ... .seconds(60)) ?? settings.timeout
        redis = settings
        // A brace would become the hash tag of every key, and put them all on one shard.
        redisPrefix =
            try section["prefix"]?.value("up to 64 visible ASCII characters, without braces") { text in
                text.utf8.count <= 64 && text.utf8.allSatisfy { $0.isVisible && !"{}".utf8.contains($0) } ? text : nil
            } ?? redisPrefix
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
