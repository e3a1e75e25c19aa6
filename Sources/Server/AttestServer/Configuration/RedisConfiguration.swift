import AttestNetworking
import AttestRedis
import AttestSupport

extension Configuration {
    mutating func readRedis(_ group: Setting) throws(ConfigurationError) {
        let section = try Section(
            group,
            allowing: [
                "url", "ca_file", "certificate_file", "key_file", "cluster", "sentinel", "prefix", "timeout",
                "min_replicas", "server_name", "password_file",
            ])
        let passwordFile = try section["password_file"]?.passwordFile()
        let sentinel = try section.group("sentinel").map(RedisSettings.Sentinel.init)
        var settings =
            if let sentinel, section["url"] == nil {
                RedisSettings(endpoint: sentinel.addresses[0], passwordFile: passwordFile)
            } else {
                try section.required("url").secret { try RedisSettings(url: $0.trimmed, passwordFile: passwordFile) }
            }
        if let sentinel { settings.layout = .sentinel(sentinel) }
        if let cluster = section["cluster"], try cluster.flag() {
            guard sentinel == nil else { throw cluster.problem("does not go with sentinel") }
            guard case .tcp = settings.endpoint, settings.database == 0 else {
                throw cluster.problem("needs a url with a host, and with no database but 0")
            }
            settings.layout = .cluster
        }
        try settings.readTLS(from: section)
        settings.timeout = try section["timeout"]?.duration(in: .milliseconds(1) ... .seconds(60)) ?? settings.timeout
        settings.minReplicas = try section["min_replicas"]?.integer(in: 0...99) ?? 0
        redis = settings
        // A brace would become the hash tag of every key, and put them all on one shard.
        redisPrefix =
            try section["prefix"]?.value("up to 64 visible ASCII characters, without braces") { text in
                text.utf8.count <= 64 && text.utf8.allSatisfy { $0.isVisible && !"{}".utf8.contains($0) } ? text : nil
            } ?? redisPrefix
    }
}

extension Setting {
    fileprivate func passwordFile() throws(ConfigurationError) -> PasswordFile {
        let path = try path()
        do {
            return try PasswordFile(path: path)
        } catch {
            throw problem(error.description)
        }
    }
}

extension RedisSettings {
    fileprivate mutating func readTLS(from section: Section) throws(ConfigurationError) {
        let ownFile = section["certificate_file"] ?? section["key_file"]
        guard let anySetting = section["ca_file"] ?? ownFile ?? section["server_name"] else { return }
        guard tls != nil else { throw anySetting.problem("needs a url that starts with rediss://") }
        serverName = try section["server_name"]?.value("a host name without a port, such as cache.example.com") {
            guard case .tcp(let host, 0) = Endpoint(hostAndPort: $0.trimmed, defaultPort: 0) else { return nil }
            return host
        }
        let roots = try section["ca_file"]?.file(TLSCertificates.init)
        let identity = ownFile == nil ? nil : try section.tlsIdentity()
        do {
            tls = try TLSContext(trusting: roots, identity: identity, speaksHTTP2: false)
        } catch {
            throw anySetting.problem(error.description)
        }
    }
}

extension RedisSettings.Sentinel {
    fileprivate init(_ group: Setting) throws(ConfigurationError) {
        let section = try Section(group, allowing: ["addresses", "master", "user", "password"])
        let list = try section.required("addresses")
        let addresses = try list.list().map { (item) throws(ConfigurationError) in
            try item.value("host:port, such as 127.0.0.1:26379") {
                Endpoint(hostAndPort: $0.trimmed, defaultPort: 26379)
            }
        }
        guard !addresses.isEmpty else { throw list.problem("needs at least one address") }
        self.init(addresses: addresses, master: try section.required("master").text().trimmed)
        user = try section["user"]?.text()
        password = try (user == nil ? section["password"] : section.required("password"))?.secret { $0 }
    }
}
