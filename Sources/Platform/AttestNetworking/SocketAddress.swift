import Glibc

/// One resolved address.
struct SocketAddress: Sendable {
    /// A `sockaddr` of any family.
    private let bytes: [UInt8]

    /// May block on DNS. Never returns an empty list.
    static func resolve(_ endpoint: Endpoint) throws(SystemFailure) -> [SocketAddress] {
        switch endpoint {
        case .unix(let path):
            let bytes = withUnsafeBytes(of: sa_family_t(AF_UNIX), Array.init) + path.utf8 + [0]
            guard bytes.count <= MemoryLayout<sockaddr_un>.size else {
                throw SystemFailure("the socket path \(endpoint) is longer than 107 bytes")
            }
            return [SocketAddress(bytes: bytes)]
        case .tcp(let host, let port):
            var hints = addrinfo()
            hints.ai_socktype = Int32(SOCK_STREAM.rawValue)
            var list: UnsafeMutablePointer<addrinfo>?
            let code = getaddrinfo(host, String(port), &hints, &list)
            guard code == 0, let list else {
                throw SystemFailure("cannot resolve \(host): \(String(cString: gai_strerror(code)))")
            }
            defer { freeaddrinfo(list) }
            return sequence(first: list.pointee) { $0.ai_next?.pointee }.map {
                SocketAddress(bytes: Array(UnsafeRawBufferPointer(start: $0.ai_addr, count: Int($0.ai_addrlen))))
            }
        }
    }

    var family: Int32 {
        Int32(bytes.withUnsafeBytes { $0.loadUnaligned(as: sa_family_t.self) })
    }

    var isLoopback: Bool {
        let ipv4LoopbackNetwork: UInt8 = 127
        let ipv6Loopback = [UInt8](repeating: 0, count: 15) + [1]
        let mappedIPv4Loopback = [UInt8](repeating: 0, count: 10) + [255, 255, ipv4LoopbackNetwork]
        // The address starts at byte 4 of a `sockaddr_in`, and at byte 8 of a `sockaddr_in6`.
        return switch family {
        case AF_INET: bytes[4] == ipv4LoopbackNetwork
        case AF_INET6: bytes[8...].starts(with: ipv6Loopback) || bytes[8...].starts(with: mappedIPv4Loopback)
        default: true
        }
    }

    /// Returns -1 with errno set on failure.
    func makeSocket() -> Int32 {
        socket(family, Int32(SOCK_STREAM.rawValue | SOCK_NONBLOCK.rawValue | SOCK_CLOEXEC.rawValue), 0)
    }

    /// Calls `bind` or `connect`.
    func apply(_ call: (Int32, UnsafePointer<sockaddr>?, socklen_t) -> Int32, to descriptor: Int32) -> Int32 {
        bytes.withUnsafeBytes {
            call(descriptor, $0.baseAddress?.assumingMemoryBound(to: sockaddr.self), socklen_t($0.count))
        }
    }
}

func enableOption(_ option: Int32, level: Int32, on descriptor: Int32) {
    var on: Int32 = 1
    setsockopt(descriptor, level, option, &on, socklen_t(MemoryLayout<Int32>.size))
}
