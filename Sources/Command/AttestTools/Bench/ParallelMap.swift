import Dispatch

/// Maps `0..<count` on every CPU. It blocks, so it is for the time between measurements.
func parallelMap<Value: Sendable>(_ count: Int, _ transform: @Sendable (Int) -> Value) -> [Value] {
    [Value](unsafeUninitializedCapacity: count) { buffer, initialized in
        // Each iteration writes its own element.
        nonisolated(unsafe) let results = buffer
        DispatchQueue.concurrentPerform(iterations: count) { results.initializeElement(at: $0, to: transform($0)) }
        initialized = count
    }
}
