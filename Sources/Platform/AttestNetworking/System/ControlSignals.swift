import Glibc

/// SIGTERM, SIGINT and SIGHUP, held back until a thread asks for them.
package enum ControlSignals {
    /// Call before any other thread starts, since threads inherit the mask.
    package static func hold() {
        var signals = signalSet
        pthread_sigmask(SIG_BLOCK, &signals, nil)
    }

    /// Blocks until one arrives, and returns its number.
    @discardableResult
    package static func wait() -> Int32 {
        var signals = signalSet
        var received: Int32 = 0
        sigwait(&signals, &received)
        return received
    }

    /// Returns nil if none has arrived within the time.
    package static func wait(seconds: Int) -> Int32? {
        var signals = signalSet
        var timeout = timespec(tv_sec: seconds, tv_nsec: 0)
        let received = sigtimedwait(&signals, nil, &timeout)
        return received > 0 ? received : nil
    }

    private static var signalSet: sigset_t {
        var signals = sigset_t()
        sigemptyset(&signals)
        sigaddset(&signals, SIGTERM)
        sigaddset(&signals, SIGINT)
        sigaddset(&signals, SIGHUP)
        return signals
    }
}
