import Glibc

/// A port on loopback for a server in another process. The system gives it to nobody else while this lives.
///
/// A port that was only probed can be handed out again before its server has started. So a socket stays bound to it.
/// It does not listen, which lets a server that sets SO_REUSEADDR use the port too.
package final class ReservedPort: Sendable {
    package let number: UInt16
    private let descriptor: Int32

    package init() {
        let descriptor = socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
        var isOn: Int32 = 1
        setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &isOn, socklen_t(MemoryLayout<Int32>.size))
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        let isBound = withUnsafeMutableBytes(of: &address) { bytes in
            let anyAddress = bytes.baseAddress?.assumingMemoryBound(to: sockaddr.self)
            var size = socklen_t(bytes.count)
            return bind(descriptor, anyAddress, size) == 0 && getsockname(descriptor, anyAddress, &size) == 0
        }
        precondition(isBound, "cannot reserve a port: \(String(cString: strerror(errno)))")
        self.descriptor = descriptor
        number = UInt16(bigEndian: address.sin_port)
    }

    deinit {
        close(descriptor)
    }
}
