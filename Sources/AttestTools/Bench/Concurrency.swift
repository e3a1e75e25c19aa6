package import AttestNetworking
import Dispatch

extension EventLoop {
    /// Runs `count` tasks on this loop and waits for all of them. Throws the first error.
    package func concurrently(_ count: Int, _ body: @escaping (Int) async throws -> Void) async throws {
        guard count > 0 else { return }
        let done = Promise<Void>()
        var running = count
        var firstError: (any Error)?
        for index in 0..<count {
            spawn {
                do {
                    try await body(index)
                } catch {
                    firstError = firstError ?? error
                }
                running -= 1
                if running == 0 { done.fulfill(()) }
            }
        }
        await done.value
        if let firstError { throw firstError }
    }
}

/// Maps `0..<count` on every CPU. It blocks, so it is for the time between measurements.
func parallelMap<Value: Sendable>(_ count: Int, _ transform: @Sendable (Int) -> Value) -> [Value] {
    [Value](unsafeUninitializedCapacity: count) { buffer, initialized in
        // Each iteration writes its own element.
        nonisolated(unsafe) let results = buffer
        DispatchQueue.concurrentPerform(iterations: count) { results.initializeElement(at: $0, to: transform($0)) }
        initialized = count
    }
}
