package import AttestGRPC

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
    /// `Check` with an assertion and a reusable challenge.
    case signed
    /// `Check` with a token, which the server has not seen before its first use.
    case token
    /// What an app sends: of twenty `Check` calls, one is signed and the others share a new token.
    case app

    /// Whether its calls are `Check`, which the HTTP front serves too.
    package var isOfChecks: Bool {
        self == .signed || self == .token || self == .app
    }
}

package struct BenchPlan: Sendable {
    package enum Front: String, CaseIterable, Sendable {
        case grpc
        case http
    }

    /// The local processes whose CPU time is measured.
    package struct Processes: Sendable {
        let server: Int32
        let redis: Int32

        package init(server: Int32, redis: Int32) {
            self.server = server
            self.redis = redis
        }
    }

    package var workload = Workload.assert
    package var front = Front.grpc
    package var keys = 5000
    /// The timed part of each round.
    package var duration = Duration.seconds(4)
    package var rounds = 3
    /// For gRPC. HTTP has a connection for each call in flight.
    package var connections = 4
    /// Calls in flight, in a closed loop.
    package var concurrency = 256
    /// Calls a second, in an open loop.
    package var rate: Int?
    /// How often the `token` workload uses each token.
    package var tokenUses = 10
    /// These two are for a server that the benchmark has not started.
    package var httpAddress: ServerAddress?
    package var processes: Processes?

    package init() {}
}
