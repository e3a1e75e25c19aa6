package import AttestSystem
import CAttestSystem
import Glibc

/// A listening TCP socket.
package final class Listener {
    /// With the port that the system chose, if 0 was asked for.
    package let endpoint: Endpoint

    private var watch: WatchedDescriptor?
    private var retry: Alarm?

    /// `onAccept` takes over each new connection's descriptor.
    package init(
        at wanted: Endpoint, on loop: EventLoop, log: Log, onAccept: @escaping (Int32) -> Void
    ) throws(SystemFailure) {
        let addresses = try SocketAddress.resolve(wanted)
        // For a name with both kinds of address, IPv4 is the one that every client can reach.
        let address = addresses.first { $0.family == AF_INET } ?? addresses[0]
        let descriptor = address.makeSocket()
        guard descriptor >= 0 else { throw SystemFailure(toDo: "listen on \(wanted)") }
        enableOption(SO_REUSEADDR, level: SOL_SOCKET, on: descriptor)
        guard address.apply(bind, to: descriptor) == 0, listen(descriptor, SOMAXCONN) == 0 else {
            defer { Glibc.close(descriptor) }
            throw SystemFailure(toDo: "listen on \(wanted)")
        }
        endpoint =
            if case .tcp(let host, _) = wanted { .tcp(host: host, port: Self.port(of: descriptor)) } else { wanted }
        retry = Alarm(on: loop) { [weak self] in self?.watch?.interest = .readable }
        watch = WatchedDescriptor(owning: descriptor, on: loop, for: .readable) { _ in
            while case let accepted = attest_accept(descriptor), accepted >= 0 { onAccept(accepted) }
            guard [EMFILE, ENFILE, ENOBUFS, ENOMEM].contains(errno) else { return }
            // The connection stays in the backlog, so without a pause the loop would spin.
            log.error("not accepting connections for a second", ["cause": "\(SystemFailure(toDo: "accept"))"])
            self.watch?.interest = []
            self.retry?.ring(by: .now + .seconds(1))
        }
    }

    package func close() {
        watch?.close()
    }

    private static func port(of descriptor: Int32) -> UInt16 {
        var address = sockaddr_in6()
        var length = socklen_t(MemoryLayout<sockaddr_in6>.size)
        _ = withUnsafeMutableBytes(of: &address) {
            getsockname(descriptor, $0.baseAddress?.assumingMemoryBound(to: sockaddr.self), &length)
        }
        // Both families keep the port at the same offset.
        return UInt16(bigEndian: address.sin6_port)
    }
}
