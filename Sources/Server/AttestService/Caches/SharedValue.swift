import AttestSupport
import Synchronization

/// A value that all lanes of a server read on every call, and that changes rarely.
final class SharedValue<Value: Equatable & Sendable>: Sendable {
    /// One lane's copy, which takes the lock only after a change.
    struct Copy {
        let shared: SharedValue
        private var value: Value
        private var changesSeen = -1

        init(of shared: SharedValue) {
            self.shared = shared
            value = shared.latest
        }

        mutating func current() -> Value {
            let changes = shared.changes.load(ordering: .acquiring)
            if changes != changesSeen {
                value = shared.latest
                changesSeen = changes
            }
            return value
        }
    }

    private let value: Locked<Value>
    private let changes = Atomic(0)

    init(_ value: Value) {
        self.value = Locked(value)
    }

    var latest: Value {
        value.withLock { $0 }
    }

    func update(_ change: (inout Value) -> Void) {
        value.withLock { value in
            let old = value
            change(&value)
            if value != old { changes.add(1, ordering: .releasing) }
        }
    }
}
