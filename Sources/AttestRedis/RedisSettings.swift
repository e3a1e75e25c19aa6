import AttestEncoding
package import AttestNetworking

/// How to reach one Redis server.
package struct RedisSettings: Equatable, Sendable {
    /// Never quotes the URL, which may hold a password.
    package struct BadURL: Error, Equatable, CustomStringConvertible {
        package let description: String
    }

    package let endpoint: Endpoint
    package private(set) var user: String?
    package private(set) var password: String?
    package private(set) var database: UInt16 = 0
    /// For connecting, and for each command.
    package var timeout = Duration.milliseconds(500)

    package init(endpoint: Endpoint) {
        self.endpoint = endpoint
    }

    /// Reads `redis://user:password@host:port/database` or `unix://user:password@/path`.
    package init(url: String) throws(BadURL) {
        let parts = url.split(separator: "://", maxSplits: 1, omittingEmptySubsequences: false)
        let scheme = parts.count == 2 ? parts[0].lowercased() : ""
        guard scheme != "rediss" else {
            throw BadURL(description: "this version of attestd does not have TLS to Redis")
        }
        guard scheme == "redis" || scheme == "unix" else {
            throw BadURL(description: "expected a URL that starts with redis:// or unix://")
        }
        var location = parts[1]
        // The last @ ends the credentials, so a password that holds an unescaped @ or / still works.
        if let at = location.lastIndex(of: "@"), !location.hasPrefix("/") {
            let credentials = location[..<at].split(separator: ":", maxSplits: 1, omittingEmptySubsequences: false)
            guard credentials.count == 2 else {
                throw BadURL(description: "expected user:password@ or :password@ before the host")
            }
            user = credentials[0].isEmpty ? nil : percentDecoded(credentials[0].utf8)
            password = percentDecoded(credentials[1].utf8)
            location = location[at...].dropFirst()
        }
        if scheme == "unix" {
            guard location.hasPrefix("/") else { throw BadURL(description: "expected an absolute path after unix://") }
            endpoint = .unix(path: percentDecoded(location.utf8))
            return
        }
        let authority = location.prefix { $0 != "/" }
        guard let endpoint = Endpoint(hostAndPort: String(authority), defaultPort: 6379) else {
            throw BadURL(description: "expected a host, or host:port, in the URL")
        }
        self.endpoint = endpoint
        let path = location[authority.endIndex...].dropFirst()
        guard let database = path.isEmpty ? 0 : UInt16(path) else {
            throw BadURL(description: "expected only a database number after the host")
        }
        self.database = database
    }
}
