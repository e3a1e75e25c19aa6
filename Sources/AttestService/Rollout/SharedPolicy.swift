import AttestLocking
package import AttestStore
import Synchronization

/// The newest policy that this server knows for one app. Lanes keep a copy, and take the lock only after a change.
package final class SharedPolicy: Sendable {
    private let policy: Locked<Policy>
    private let changes = Atomic(0)

    package init(_ configured: Policy) {
        policy = Locked(configured)
    }

    var changeCount: Int {
        changes.load(ordering: .acquiring)
    }

    package var latest: Policy {
        policy.withLock { $0 }
    }

    /// Ignores an older one. Between two of one version, which only a loss in Redis can cause, the later call wins.
    func adopt(_ candidate: Policy) {
        policy.withLock { known in
            guard candidate.version >= known.version, candidate != known else { return }
            known = candidate
            changes.add(1, ordering: .releasing)
        }
    }
}
