import Glibc

/// A bound and listening TCP socket, which whoever takes it must close.
package struct ListeningSocket: Sendable {
    package let descriptor: Int32
    /// With the port that the system chose, if 0 was asked for.
    package let endpoint: Endpoint

    package init(at wanted: Endpoint) throws(SystemFailure) {
        let addresses = try SocketAddress.resolve(wanted)
        // For a name with both kinds of address, IPv4 is the one that every client can reach.
        let address = addresses.first { $0.family == AF_INET } ?? addresses[0]
        let descriptor = address.makeSocket()
        guard descriptor >= 0 else { throw SystemFailure(toDo: "listen on \(wanted)") }
        enableOption(SO_REUSEADDR, level: SOL_SOCKET, on: descriptor)
        guard address.apply(bind, to: descriptor) == 0, listen(descriptor, SOMAXCONN) == 0 else {
            defer { close(descriptor) }
            throw SystemFailure(toDo: "listen on \(wanted)")
        }
        self.descriptor = descriptor
        endpoint = Endpoint(of: descriptor, asking: getsockname) ?? wanted
    }
}

extension Endpoint {
    /// The other end of a connected socket.
    package init?(peerOf descriptor: Int32) {
        self.init(of: descriptor, asking: getpeername)
    }

    fileprivate init?(
        of descriptor: Int32,
        asking query: (Int32, UnsafeMutablePointer<sockaddr>?, UnsafeMutablePointer<socklen_t>?) -> Int32
    ) {
        var storage = sockaddr_in6()
        var length = socklen_t(MemoryLayout<sockaddr_in6>.size)
        var host = [CChar](repeating: 0, count: 128)
        let isKnown = withUnsafeMutableBytes(of: &storage) { bytes in
            let address = bytes.baseAddress?.assumingMemoryBound(to: sockaddr.self)
            return query(descriptor, address, &length) == 0
                && getnameinfo(address, length, &host, socklen_t(host.count), nil, 0, NI_NUMERICHOST) == 0
        }
        guard isKnown else { return nil }
        // Both families keep the port at the same offset.
        self = .tcp(
            host: String(decoding: host.prefix { $0 != 0 }.map { UInt8(bitPattern: $0) }, as: UTF8.self),
            port: UInt16(bigEndian: storage.sin6_port))
    }
}
