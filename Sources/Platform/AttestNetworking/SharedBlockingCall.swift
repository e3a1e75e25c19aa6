import AttestSupport
import Dispatch

/// A call that may block, such as a name lookup or a read of a file, made on a thread of its own for any loop.
///
/// At most one call runs at a time, and all who ask meanwhile share its result. So a call that hangs holds one thread.
package final class SharedBlockingCall<Value: Sendable>: Sendable {
    private typealias Waiter = @Sendable (Value) -> Void

    private struct State {
        var isRunning = false
        var waiters: [UInt64: Waiter] = [:]
        var nextTicket: UInt64 = 0
    }

    private let queue = DispatchQueue(label: "attestd.blocking")
    private let state = Locked(State())
    private let call: @Sendable () -> Value

    package init(_ call: @escaping @Sendable () -> Value) {
        self.call = call
    }

    /// Returns nil if `timeout` passes first. The call then goes on.
    package func result(on loop: EventLoop, timeout: Duration) async -> Value? {
        var ticket: UInt64 = 0
        let value: Value? = await loop.waitForOtherThread(timeout: timeout) { ticket = join($0) }
        state.withLock { $0.waiters[ticket] = nil }
        return value
    }

    private func join(_ waiter: @escaping Waiter) -> UInt64 {
        state.withLock { state in
            if !state.isRunning { queue.async { self.run() } }
            state.isRunning = true
            state.nextTicket += 1
            state.waiters[state.nextTicket] = waiter
            return state.nextTicket
        }
    }

    private func run() {
        let value = call()
        let waiters = state.withLock { state in
            defer { state.waiters = [:] }
            state.isRunning = false
            return state.waiters.values
        }
        for waiter in waiters { waiter(value) }
    }
}
