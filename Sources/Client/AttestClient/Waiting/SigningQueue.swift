import Foundation

/// Lets callers through in order, so that the newest place is never more than a window ahead of the oldest held.
///
/// That is the server's rule for counters. With a window of 0, callers go one at a time.
actor SigningQueue {
    private struct Waiter {
        let id: UUID
        let window: Int
        let longestHold: TimeInterval?
        let continuation: CheckedContinuation<Int?, Never>
    }

    private let clock: ClientClock
    private var waiters: [Waiter] = []
    /// Each place that is held, with the task that ends the hold.
    private var held: [Int: Task<Void, any Error>] = [:]
    private var nextPlace = 0

    init(clock: ClientClock) {
        self.clock = clock
    }

    /// Returns a place to give back with `leave`. Throws if the task is cancelled while it waits.
    /// After `longestHold`, the place is given back anyway, so that a request that hangs does not stop the others for good.
    func enter(window: Int = 0, longestHold: TimeInterval? = nil) async throws -> Int {
        let id = UUID()
        let place = await withTaskCancellationHandler {
            await wait(as: id, window: window, longestHold: longestHold)
        } onCancel: {
            Task { await self.stopWaiting(id) }
        }
        guard let place else { throw CancellationError() }
        return place
    }

    func leave(_ place: Int) {
        held.removeValue(forKey: place)?.cancel()
        admitWaiters()
    }

    private func wait(as id: UUID, window: Int, longestHold: TimeInterval?) async -> Int? {
        guard !Task.isCancelled else { return nil }
        return await withCheckedContinuation { continuation in
            waiters.append(Waiter(id: id, window: window, longestHold: longestHold, continuation: continuation))
            admitWaiters()
        }
    }

    private func stopWaiting(_ id: UUID) {
        guard let position = waiters.firstIndex(where: { $0.id == id }) else { return }
        waiters.remove(at: position).continuation.resume(returning: nil)
        admitWaiters()
    }

    private func admitWaiters() {
        while let first = waiters.first, nextPlace - (held.keys.min() ?? nextPlace) <= first.window {
            let place = nextPlace
            nextPlace += 1
            let deadline = first.longestHold.map { clock.now() + $0 }
            held[place] = Task { [clock] in
                guard let deadline else { return }
                try await clock.sleep(deadline)
                self.leave(place)
            }
            waiters.removeFirst().continuation.resume(returning: place)
        }
    }
}
