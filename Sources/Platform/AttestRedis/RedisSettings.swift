package import AttestNetworking
import AttestSupport

/// How to reach Redis.
package struct RedisSettings: Equatable, Sendable {
    /// Never quotes the URL, which may hold a password.
    package struct BadURL: Error, Equatable, CustomStringConvertible {
        package let description: String
    }

    package struct Sentinel: Equatable, Sendable {
        package let addresses: [Endpoint]
        package let master: String
        package var user: String?
        package var password: String?

        package init(addresses: [Endpoint], master: String) {
            self.addresses = addresses
            self.master = master
        }
    }

    package enum Layout: Equatable, Sendable {
        case single
        case sentinel(Sentinel)
        case cluster
    }

    /// The server, or any node of a Cluster. Behind Sentinel it is not used.
    package let endpoint: Endpoint
    package var layout = Layout.single
    package internal(set) var user: String?
    package internal(set) var password: String?
    package internal(set) var passwordFile: PasswordFile?
    package internal(set) var database: UInt16 = 0
    /// A `rediss://` URL sets it, with the system's roots.
    package var tls: TLSContext?
    /// The name in every node's certificate, if that is not the node's address.
    package var serverName: String?
    /// The replicas that must have a durable write before its reply counts.
    package var minReplicas = 0
    /// For connecting, and for each command.
    package var timeout = Duration.milliseconds(500)

    package init(endpoint: Endpoint, passwordFile: PasswordFile? = nil) {
        self.endpoint = endpoint
        self.passwordFile = passwordFile
    }

    /// Reads `redis://user:password@host:port/database`, the same with `rediss`, or `unix://user:password@/path`.
    /// With a `passwordFile`, the URL may name a user alone.
    package init(url: String, passwordFile: PasswordFile? = nil) throws(BadURL) {
        self.passwordFile = passwordFile
        let parts = url.split(separator: "://", maxSplits: 1, omittingEmptySubsequences: false)
        let scheme = parts.count == 2 ? parts[0].lowercased() : ""
        guard ["redis", "rediss", "unix"].contains(scheme) else {
            throw BadURL(description: "expected a URL that starts with redis://, rediss:// or unix://")
        }
        do {
            if scheme == "rediss" { tls = try TLSContext(trusting: nil, identity: nil, speaksHTTP2: false) }
        } catch {
            throw BadURL(description: error.description)
        }
        var location = parts[1]
        // The last @ ends the credentials, so a password that holds an unescaped @ or / still works.
        if let at = location.lastIndex(of: "@"), !location.hasPrefix("/") {
            let credentials = try Credentials(location[..<at], hasPasswordFile: passwordFile != nil)
            user = credentials.user
            password = credentials.password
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

/// The part of a URL before its @.
private struct Credentials {
    let user: String?
    let password: String?

    init(_ text: Substring, hasPasswordFile: Bool) throws(RedisSettings.BadURL) {
        let parts = text.split(separator: ":", maxSplits: 1, omittingEmptySubsequences: false)
        let written = parts.count == 2 ? percentDecoded(parts[1].utf8) : nil
        if hasPasswordFile, written?.isEmpty == false {
            throw RedisSettings.BadURL(description: "give the password here or in password_file, not both")
        }
        if !hasPasswordFile, written == nil {
            throw RedisSettings.BadURL(description: "expected user:password@ or :password@ before the host")
        }
        user = parts[0].isEmpty ? nil : percentDecoded(parts[0].utf8)
        password = hasPasswordFile ? nil : written
    }
}

extension RedisSettings: CustomStringConvertible {
    /// Where it is, without the credentials.
    package var description: String {
        switch layout {
        case .single: "\(endpoint)"
        case .cluster: "the Cluster of \(endpoint)"
        case .sentinel(let sentinel):
            "master \(quoted(sentinel.master)) of \(sentinel.addresses.map(\.description).joined(separator: ", "))"
        }
    }
}
