import AttestSupport

/// Where to listen or connect, as people write it.
package enum Endpoint: Hashable, Sendable, CustomStringConvertible {
    case tcp(host: String, port: UInt16)
    case unix(path: String)

    /// Reads `host:port` or `[IPv6]:port`.
    package init?(hostAndPort text: String, defaultPort: UInt16? = nil) {
        let isBracketed = text.hasPrefix("[")
        let host = isBracketed ? text.dropFirst().prefix { $0 != "]" } : text.prefix { $0 != ":" }
        var rest = text[host.endIndex...]
        let punctuation = isBracketed ? ":.%" : ".-_"
        if isBracketed {
            guard rest.first == "]" else { return nil }
            rest.removeFirst()
        }
        let isHostValid = host.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber) || punctuation.contains($0) }
        guard isHostValid, !host.isEmpty else { return nil }
        let hasPort = rest.first == ":" && rest.utf8.dropFirst().allSatisfy(\.isDigit)
        let written = hasPort ? UInt16(rest.dropFirst()) : nil
        guard let port = rest.isEmpty ? defaultPort : written else { return nil }
        self = .tcp(host: String(host), port: port)
    }

    /// Whether only this machine can reach it. A name counts if all of its addresses do.
    package var isLoopback: Bool {
        (try? SocketAddress.resolve(self))?.allSatisfy(\.isLoopback) ?? false
    }

    package var description: String {
        switch self {
        case .tcp(let host, let port): host.contains(":") ? "[\(host)]:\(port)" : "\(host):\(port)"
        case .unix(let path): escaped(path)
        }
    }
}
