import Dispatch

extension EventLoop {
    /// Runs `count` tasks on this loop and waits for all of them. Throws the first error.
    package func concurrently(_ count: Int, _ body: @escaping (Int) async throws -> Void) async throws {
        var firstError: (any Error)?
        await forEachConcurrently(Array(0..<count)) { index in
            do {
                try await body(index)
            } catch {
                firstError = firstError ?? error
            }
        }
        if let firstError { throw firstError }
    }

    /// Runs a task on this loop for each item, and waits for all of them.
    package func forEachConcurrently<Item>(_ items: [Item], _ body: @escaping (Item) async -> Void) async {
        guard !items.isEmpty else { return }
        let done = Promise<Void>()
        var running = items.count
        for item in items {
            spawn {
                await body(item)
                running -= 1
                if running == 0 { done.fulfill(()) }
            }
        }
        await done.value
    }

    /// Waits for a value that another thread supplies through the closure that `start` gets.
    /// Returns nil if `timeout` passes first.
    package func waitForOtherThread<Value: Sendable>(
        timeout: Duration, _ start: (@escaping @Sendable (Value) -> Void) -> Void
    ) async -> Value? {
        // The other thread only carries these two back to this loop.
        nonisolated(unsafe) var result: Value?
        nonisolated(unsafe) let arrived = Promise<Void>()
        start { value in
            self.execute {
                result = value
                arrived.fulfill(())
            }
        }
        await sleep(for: timeout, orUntil: arrived)
        return result
    }
}
