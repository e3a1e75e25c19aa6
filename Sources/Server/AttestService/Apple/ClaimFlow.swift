import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

/// One `ClaimOffer` call.
///
/// Apple has no compare-and-set, and two tokens do not show that they are of one device. So all claims take turns, and
/// each reads and sets its bit within its turn.
struct ClaimFlow {
    /// For a caller without a deadline.
    private static let longestWait = Duration.seconds(30)
    private static let leaseWhileWaiting = Duration.seconds(2)
    /// It outlasts every attempt of one request to Apple.
    private static let leaseInTurn = Duration.seconds(17)
    /// A claim asks the more often, the nearer its turn is.
    private static let pauseForEachClaimAhead = Duration.milliseconds(5)
    private static let longestPause = Duration.milliseconds(500)

    private let request: ClaimOfferRequest
    private let apple: AppleClient
    private let lane: LaneContext
    private let call: CallLifetime
    private let queue: ClaimQueue
    private let ticket = ClaimQueue.Ticket()

    init(_ request: ClaimOfferRequest, at apple: AppleClient, on lane: LaneContext, for call: CallLifetime) {
        self.request = request
        self.apple = apple
        self.lane = lane
        self.call = call
        queue = ClaimQueue(redis: lane.redis, prefix: lane.server.prefix, team: apple.settings.credentials.teamID)
    }

    func run() async throws(CallFailure) -> OfferClaim {
        // A first look, outside the queue, keeps junk tokens and devices that have had their offer from holding a turn.
        let began = Moment.now
        guard let firstLook = try await readBits() else { return .tokenInvalid }
        guard isOpen(firstLook) else { return .alreadyClaimed }
        let timeOfRequest = Moment.now - began

        defer { queue.leave(ticket) }
        // A turn has two requests. If the deadline cut it short, the device could lose its offer without getting it.
        try await awaitTurn(leaving: timeOfRequest * 3 + .milliseconds(100))
        guard var bits = try await readBits() else { return .tokenInvalid }
        guard isOpen(bits) else { return .alreadyClaimed }
        guard try await holdPlace().wasKept else { throw .unavailable("Redis has lost this claim's turn") }
        guard !call.isOver else { throw .unavailable("the caller has gone") }
        bits[keyPath: offer] = true
        let isValid = try await askingApple { [bits] () async throws(AppleFailure) in
            try await apple.set(bits, of: request.device.token, for: call)
        }
        return isValid ? .granted : .tokenInvalid
    }

    private var offer: WritableKeyPath<DeviceBits, Bool> {
        request.bit == 0 ? \.bit0 : \.bit1
    }

    private func isOpen(_ bits: DeviceBits) -> Bool {
        !bits[keyPath: offer] || bits.haveLapsed(afterMonths: request.resetAfterMonths, at: lane.clock.now)
    }

    private func readBits() async throws(CallFailure) -> DeviceBits? {
        try await askingApple { () async throws(AppleFailure) in
            try await apple.bits(of: request.device.token, for: call)
        }
    }

    private func awaitTurn(leaving reserve: Duration) async throws(CallFailure) {
        let deadline = call.deadline ?? .now + Self.longestWait
        while case let ahead = try await holdPlace().claimsAhead, ahead >= apple.settings.claimsAtOnce {
            let pause = min(Self.longestPause, Self.pauseForEachClaimAhead * (ahead / apple.settings.claimsAtOnce))
            guard .now + pause + reserve < deadline, !call.isOver else {
                throw .unavailable(
                    "the claim had no turn at Apple in time, with \(counted(ahead, "claim")) ahead of it")
            }
            await lane.pool.loop.sleep(for: pause)
        }
    }

    private func holdPlace() async throws(CallFailure) -> ClaimQueue.Place {
        let place = queue.hold(
            ticket, turns: apple.settings.claimsAtOnce, whileWaiting: Self.leaseWhileWaiting, inTurn: Self.leaseInTurn)
        return try await place.settled().outcome.orUnavailable()
    }
}
