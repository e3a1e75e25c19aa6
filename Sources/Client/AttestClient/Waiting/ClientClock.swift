import Foundation

/// The time by which tokens, challenges, back-offs and places in a queue end. Tests have their own.
struct ClientClock: Sendable {
    static let system = ClientClock(
        now: monotonicSeconds, date: { Date() }, sleep: { try await sleepUntil($0) })

    let now: @Sendable () -> TimeInterval
    /// For what is stored, and so must outlast a restart of the device.
    let date: @Sendable () -> Date
    /// Returns when `now` has reached the argument.
    let sleep: @Sendable (TimeInterval) async throws -> Void
}

private func sleepUntil(_ deadline: TimeInterval) async throws {
    try await sleep(seconds: deadline - monotonicSeconds())
}
