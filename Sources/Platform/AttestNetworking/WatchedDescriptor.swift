import CAttestSystem
import Glibc

struct Readiness: OptionSet {
    let rawValue: UInt32

    static let readable = Readiness(rawValue: EPOLLIN.rawValue)
    static let writable = Readiness(rawValue: EPOLLOUT.rawValue)
    /// Reported whatever the interest.
    static let broken = Readiness(rawValue: EPOLLERR.rawValue | EPOLLHUP.rawValue)
}

/// A socket that a loop watches. The loop holds the handler until the socket is closed or given away.
final class WatchedDescriptor {
    let descriptor: Int32
    private let loop: EventLoop
    private var token: UInt64?

    var interest: Readiness {
        didSet {
            if let token, interest != oldValue { loop.changeWatcher(token, of: descriptor, to: interest) }
        }
    }

    init(owning descriptor: Int32, on loop: EventLoop, for interest: Readiness, handler: @escaping (Readiness) -> Void)
    {
        self.descriptor = descriptor
        self.loop = loop
        self.interest = interest
        token = loop.addWatcher(of: descriptor, for: interest, handler)
    }

    /// Stops watching, and leaves the socket to the caller.
    func release() -> Int32? {
        guard let token else { return nil }
        self.token = nil
        loop.removeWatcher(token, of: descriptor)
        return descriptor
    }

    func close() {
        if let descriptor = release() { Glibc.close(descriptor) }
    }
}
