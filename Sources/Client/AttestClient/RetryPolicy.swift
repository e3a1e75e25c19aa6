import Foundation

/// Decides whether one denied request is sent again. That happens once for a missing proof, and once for each of two kinds of advice at most.
struct RetryPolicy: Sendable {
    private static let limit = 2
    /// If the server asks for a longer wait, the denial goes back to the caller instead.
    private static let longestWait: TimeInterval = 5

    private let isSafeToRepeat: Bool
    private let clock: @Sendable () -> TimeInterval
    private let firstSentAt: TimeInterval
    private var tried: Set<Advice> = []
    private var hasLackedProof = false

    /// Make it just before the request is first sent.
    init(isSafeToRepeat: Bool, clock: @escaping @Sendable () -> TimeInterval) {
        self.isSafeToRepeat = isSafeToRepeat
        self.clock = clock
        firstSentAt = clock()
    }

    /// Returns whether to send the request again, after the wait that the server has asked for.
    mutating func allowAnother(after outcome: ProofOutcome) async throws -> Bool {
        guard outcome.isDenied, let advice = outcome.advice else { return false }
        guard tried.count < Self.limit, !tried.contains(advice) else { return false }
        guard isSafeToRepeat || !mayHaveBeenServed(given: outcome) else { return false }
        tried.insert(advice)
        guard advice == .retryLater else { return true }
        guard let wait = outcome.retryAfter, (0...Self.longestWait).contains(wait) else { return false }
        try await sleep(seconds: wait)
        return true
    }

    /// A request that was denied without a proof was never served, so even a payment may go once more.
    mutating func allowAnotherWithProof() -> Bool {
        defer { hasLackedProof = true }
        return !hasLackedProof
    }

    /// A proxy's copy of a request that was already served is told to take a new challenge, or to retry later.
    private func mayHaveBeenServed(given outcome: ProofOutcome) -> Bool {
        guard outcome.advice == .newChallenge else { return outcome.advice == .retryLater }
        // No copy can have been served if the challenge had ended before the first was sent.
        return outcome.staleFor ?? -.infinity <= clock() - firstSentAt
    }
}
