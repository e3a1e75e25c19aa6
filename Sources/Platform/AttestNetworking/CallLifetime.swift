import Synchronization

/// Tells any thread whether someone still waits for a call's answer.
package final class CallLifetime: Sendable {
    package let deadline: Moment?
    private let hasEnded = Atomic(false)

    package init(deadline: Moment? = nil) {
        self.deadline = deadline
    }

    package var isOver: Bool {
        hasEnded.load(ordering: .relaxed) || deadline.map { $0 <= .now } == true
    }

    package func end() {
        hasEnded.store(true, ordering: .relaxed)
    }
}
