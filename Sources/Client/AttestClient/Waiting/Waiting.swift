import Foundation

/// Seconds on a clock that the user cannot set, and that goes on while the device sleeps.
@Sendable func monotonicSeconds() -> TimeInterval {
    #if os(Linux)
        let clock = CLOCK_BOOTTIME
    #else
        let clock = CLOCK_MONOTONIC
    #endif
    var time = timespec()
    clock_gettime(clock, &time)
    return TimeInterval(time.tv_sec) + TimeInterval(time.tv_nsec) / 1e9
}

func sleep(seconds: TimeInterval) async throws {
    try await Task.sleep(nanoseconds: UInt64(max(0, seconds) * 1e9))
}

/// Work that several requests may wait for. It goes on when one of them stops waiting.
struct SharedWork<Value: Sendable>: Sendable {
    private let task: Task<Value, Never>
    private let startedAt = monotonicSeconds()

    init(_ work: @escaping @Sendable () async -> Value) {
        task = Task { await work() }
    }

    /// Returns nil once the timeout has passed, and throws if the waiting task is cancelled.
    func value(within timeout: Timeout?) async throws -> Value? {
        let (results, sink) = AsyncStream.makeStream(of: Value?.self)
        Task { [task] in sink.yield(await task.value) }
        let timer = timeout.map { timeout in
            Task { [startedAt] in
                // Work that is already late does not hold up every request that comes afterwards.
                try await sleep(seconds: min(startedAt, timeout.startedAt) + timeout.seconds - monotonicSeconds())
                sink.yield(nil)
            }
        }
        defer { timer?.cancel() }
        for await first in results { return first }
        throw CancellationError()
    }
}

/// How long one request waits for all the work that it needs.
struct Timeout: Sendable {
    let seconds: TimeInterval
    let startedAt = monotonicSeconds()
}
