/// What is timed.
package enum Workload: String, CaseIterable, Sendable {
    case assert
    /// A `Challenge` and then an `Assert`, counted as one call.
    case challengeAssert = "challenge-assert"
    case attest
    /// Of 100 calls: 90 assertions, 5 forged signatures, 2 replays, 2 pieces of junk and an attestation.
    case mix
    /// Assertions, while attestations arrive as fast as the server takes them.
    case flood
}

package struct BenchPlan: Sendable {
    package var workload = Workload.assert
    package var keys = 5000
    /// The timed part of each round.
    package var duration = Duration.seconds(4)
    package var rounds = 3
    package var connections = 4
    /// Calls in flight, in a closed loop.
    package var concurrency = 256
    /// Calls a second, in an open loop.
    package var rate: Int?

    package init() {}
}
