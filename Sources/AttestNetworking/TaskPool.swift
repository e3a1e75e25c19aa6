/// A loop's tasks, kept for reuse. Making a task and its stack for each call costs more than the call's own parsing.
final class TaskPool {
    /// A task between two bodies.
    private final class Slot {
        var body: (() async -> Void)?
        var waiter: UnsafeContinuation<Void, Never>?
    }

    /// Enough for a steady load. The tasks of a larger burst end afterwards.
    private static let maxIdle = 1024

    private var idle: [Slot] = []
    private var isClosed = false

    func run(_ body: @escaping () async -> Void, on loop: EventLoop) {
        let slot = idle.popLast() ?? Slot()
        slot.body = body
        if let waiter = slot.waiter.take() { waiter.resume() } else { loop.startTask { await self.serve(slot) } }
    }

    func close() {
        isClosed = true
        while let slot = idle.popLast() { slot.waiter.take()?.resume() }
    }

    private func serve(_ slot: Slot) async {
        while slot.body != nil {
            await slot.body.take()?()
            guard !isClosed, idle.count < Self.maxIdle else { return }
            idle.append(slot)
            await withUnsafeContinuation { slot.waiter = $0 }
        }
    }
}
