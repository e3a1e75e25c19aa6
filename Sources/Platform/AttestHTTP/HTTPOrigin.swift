import AttestNetworking
import AttestSupport

/// The start of a service's URLs. It is HTTPS, unless it stays on this machine.
package struct HTTPOrigin: Equatable, Sendable, CustomStringConvertible {
    package let description: String

    /// Reads `https://host[:port][/path]`, or the same with `http` and a loopback host.
    package init?(_ url: String) {
        let parts = url.split(separator: "://", maxSplits: 1)
        guard parts.count == 2, url.utf8.allSatisfy({ $0.isVisible && !"?#@\\".utf8.contains($0) }),
            let endpoint = Endpoint(hostAndPort: String(parts[1].prefix { $0 != "/" }), defaultPort: 443)
        else { return nil }
        let scheme = parts[0].lowercased()
        guard scheme == "https" || (scheme == "http" && endpoint.isLoopback) else { return nil }
        description = "\(scheme)://\(parts[1].dropLast(url.hasSuffix("/") ? 1 : 0))"
    }

    package init(httpsHost: String) {
        description = "https://\(httpsHost)"
    }

    var isEncrypted: Bool {
        description.hasPrefix("https:")
    }
}

/// A whole URL to GET, under the same rule.
package struct HTTPResource: Sendable, CustomStringConvertible {
    package let origin: HTTPOrigin
    /// With any query.
    package let path: String

    package init?(_ url: String) {
        let parts = url.split(separator: "://", maxSplits: 1)
        guard parts.count == 2, url.utf8.allSatisfy({ $0.isVisible && $0 != UInt8(ascii: "#") }) else { return nil }
        let host = parts[1].prefix { $0 != "/" }
        guard let origin = HTTPOrigin("\(parts[0])://\(host)") else { return nil }
        self.origin = origin
        path = String(parts[1].dropFirst(host.count))
    }

    package var description: String {
        origin.description + path
    }
}
