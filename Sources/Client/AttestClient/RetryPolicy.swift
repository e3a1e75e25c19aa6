import Foundation

/// What the server tells an app to do about a request that failed. The raw values are those of `App-Attest-Action`.
enum RecoveryAction: String, Sendable {
    case newChallenge = "NEW_CHALLENGE"
    case newKey = "NEW_KEY"
    case newToken = "NEW_TOKEN"
    case signRequest = "SIGN_REQUEST"
    case retryLater = "RETRY_LATER"
}

/// Decides whether one denied request is sent again. That happens once for each kind of recovery, and twice at most.
struct RetryPolicy: Sendable {
    private static let limit = 2
    /// If the server asks for a longer wait, the denial goes back to the caller instead.
    private static let longestWait: TimeInterval = 5

    private let isSafeToRepeat: Bool
    private var tried: Set<RecoveryAction> = []

    init(isSafeToRepeat: Bool) {
        self.isSafeToRepeat = isSafeToRepeat
    }

    /// Returns whether to send the request again, after the wait that the server has asked for.
    ///
    /// `wasNeverServed` says that the challenge had ended before the request was first sent.
    mutating func allowAnother(after recovery: RecoveryAction, retryAfter: TimeInterval?, wasNeverServed: Bool = false)
        async throws -> Bool
    {
        // A proxy's copy of a request that was already served gets one of these two, so they do not show that it was not.
        let mayHaveBeenServed = (recovery == .newChallenge && !wasNeverServed) || recovery == .retryLater
        guard isSafeToRepeat || !mayHaveBeenServed, tried.count < Self.limit, !tried.contains(recovery) else {
            return false
        }
        tried.insert(recovery)
        guard recovery == .retryLater else { return true }
        guard let retryAfter, (0...Self.longestWait).contains(retryAfter) else { return false }
        try await sleep(seconds: retryAfter)
        return true
    }
}
