#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// All that is stored for an account. It outlives app updates, so later versions must go on reading it.
struct KeyState: Codable, Equatable {
    /// A key on its way to the backend.
    struct Candidate: Codable, Equatable {
        let keyID: String
        let challenge: String
        var attestation: Data?
        /// Nil if the backend did not say.
        var challengeLifetime: TimeInterval?
    }

    enum BackOffCause: String, Codable {
        /// The backend has named the time.
        case server
        /// A call to Apple or to the device has failed.
        case apple
        case other
    }

    private static let day: TimeInterval = 86400
    /// Each key costs a call to Apple and raises the device's risk metric. So many may be made without a wait.
    private static let keysWithoutWait = 2
    private static let firstKeyWait: TimeInterval = 60
    private static let keyWaitGrowth = 4.0
    /// After this long without a new key, the count of keys starts again.
    private static let keyCountLifetime = 7 * day
    private static let firstBackOff: TimeInterval = 2
    private static let longestBackOff: TimeInterval = 3600
    /// The default of `attest_challenge_ttl`.
    private static let usualChallengeLifetime: TimeInterval = 15 * 60
    /// Some keys fail to sign for good, and only a new key helps.
    private static let failuresOfADeadKey = 3

    private var format = 1
    var keyID: String?
    /// The backend has asked for another key. This one serves until that is enrolled.
    var isReplacementDue = false
    var candidate: Candidate?
    /// Only a session has one. Like every optional field, it may be absent from what is stored.
    var installation: String?
    private var signingFailures: Int?
    private var keysMade = 0
    private var lastKeyMadeAt = Date.distantPast
    private var setbacks = 0
    /// The end of the back-off. The name is part of the stored format.
    private var restsUntil = Date.distantPast
    private var restCause: BackOffCause?

    /// Nil for what a later version wrote, which must be left alone. What is damaged counts as nothing.
    init?(stored: Data?) {
        struct Header: Decodable {
            let format: Int
        }
        guard let stored, let header = try? JSONDecoder().decode(Header.self, from: stored) else { return }
        guard header.format == format else { return nil }
        self = (try? JSONDecoder().decode(KeyState.self, from: stored)) ?? self
    }

    var needsKey: Bool {
        keyID == nil || isReplacementDue
    }

    /// Where no cause is stored, a back-off that has grown may be Apple's.
    var backOffCause: BackOffCause {
        restCause ?? (setbacks > 0 ? .apple : .server)
    }

    func wantsEnrolment(at now: Date) -> Bool {
        needsKey && waitBeforeEnrolment(at: now) == 0
    }

    func waitBeforeEnrolment(at now: Date) -> TimeInterval {
        let forNextKey = candidate == nil ? Self.wait(until: lastKeyMadeAt + waitBeforeNextKey, from: now) : 0
        return max(Self.wait(until: restsUntil, from: now), forNextKey)
    }

    /// Apple would attest such a key, but the server would then refuse it.
    func hasExpiredCandidate(at now: Date) -> Bool {
        guard let candidate, candidate.attestation == nil else { return false }
        return abs(now.timeIntervalSince(lastKeyMadeAt)) >= candidate.challengeLifetime ?? Self.usualChallengeLifetime
    }

    /// It grows whatever the backend says, and however often the app is launched.
    private var waitBeforeNextKey: TimeInterval {
        guard keysMade >= Self.keysWithoutWait else { return 0 }
        return Self.exponentialWait(
            from: Self.firstKeyWait, times: Self.keyWaitGrowth, steps: keysMade - Self.keysWithoutWait, upTo: Self.day)
    }

    private static func exponentialWait(
        from first: TimeInterval, times growth: Double, steps: Int, upTo limit: TimeInterval
    )
        -> TimeInterval
    {
        var wait = first
        for _ in 0..<max(0, steps) {
            wait *= growth
            if wait >= limit { return limit }
        }
        return wait
    }

    mutating func countNewKey(at now: Date) {
        keysMade = now.timeIntervalSince(lastKeyMadeAt) > Self.keyCountLifetime ? 1 : keysMade + 1
        lastKeyMadeAt = now
    }

    /// The backend names whole seconds. The fraction keeps devices that were refused together from returning together.
    mutating func backOff(asked: TimeInterval, from now: Date) {
        restCause = .server
        restsUntil = now + min(Self.day, max(1, asked) + .random(in: 0..<1))
    }

    /// It is longer after each setback.
    mutating func backOff(because cause: BackOffCause, from now: Date) {
        let longest = Self.exponentialWait(
            from: Self.firstBackOff, times: 2, steps: setbacks, upTo: Self.longestBackOff)
        setbacks += 1
        restCause = cause
        restsUntil = now + longest * .random(in: 0.5...1)
    }

    mutating func endBackOff() {
        restsUntil = .distantPast
    }

    mutating func countSignature(succeeded: Bool) {
        signingFailures = succeeded ? nil : (signingFailures ?? 0) + 1
        if signingFailures ?? 0 >= Self.failuresOfADeadKey { isReplacementDue = true }
    }

    /// A key that worked was lost to a reinstall or a restore, which is no reason to make its successor wait.
    mutating func forgetLostKey(hadWorked: Bool) {
        keyID = nil
        if hadWorked { keysMade = max(0, keysMade - 1) }
    }

    mutating func adoptCandidate() {
        signingFailures = nil
        keyID = candidate?.keyID
        isReplacementDue = false
        candidate = nil
        setbacks = 0
    }

    /// No wait is longer than a day. A date further ahead means that the clock was set back, and counts as come.
    private static func wait(until date: Date, from now: Date) -> TimeInterval {
        date > now + day ? 0 : max(0, date.timeIntervalSince(now))
    }
}
