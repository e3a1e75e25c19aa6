import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Makes a session's proofs from its key, its one challenge and its one token, and learns from what becomes of them.
actor Prover {
    struct Challenge: Equatable, Sendable {
        let text: String
        let counterWindow: Int
        let lifetime: TimeInterval
    }

    enum Proof: Sendable {
        case token(String)
        /// Its place in the window of counters is held until its outcome is known.
        case assertion(headers: [String: String], keyID: String, challenge: Challenge, place: Int)

        var headers: [String: String] {
            switch self {
            case .token(let token): ["App-Attest-Token": token]
            case .assertion(let headers, _, _, _): headers
            }
        }

        /// Whether the request must reach the server, even if a cache has an answer for it.
        var skipsCaches: Bool {
            keyID != nil
        }

        var keyID: String? {
            if case .assertion(_, let keyID, _, _) = self { keyID } else { nil }
        }
    }

    /// A small request that has no answer by `URLSession`'s usual timeout has either arrived or is lost.
    private static let longestHoldOfARequest: TimeInterval = 60
    /// An upload keeps its place for as long as its challenge can be accepted, up to this.
    private static let longestHoldOfAnUpload: TimeInterval = 600

    /// The longest that a request waits for a key, a challenge and a token, and again for a signature.
    let timeoutSeconds: TimeInterval
    private let keeper: KeyKeeper
    let calls: DeviceCalls
    nonisolated let clock: @Sendable () -> TimeInterval
    private let tokens: SharedGrant<String>
    private let challenges: SharedGrant<Challenge>
    /// The device signs for one request at a time, so that counters are in the order of the places in `window`.
    private let signing: SigningQueue
    private let window: SigningQueue
    /// After a signature that took too long, the requests behind it do not each wait as long.
    private var signingBacksOffUntil = -TimeInterval.infinity

    init(
        keeper: KeyKeeper, calls: DeviceCalls, timeoutSeconds: TimeInterval, clock: ClientClock
    ) {
        self.keeper = keeper
        self.calls = calls
        self.timeoutSeconds = timeoutSeconds
        self.clock = clock.now
        tokens = SharedGrant(clock: clock.now)
        challenges = SharedGrant(clock: clock.now)
        signing = SigningQueue(clock: clock)
        window = SigningQueue(clock: clock)
    }

    func token(timeout: Timeout) async throws -> Proof? {
        // Without a key there is nothing to buy a token with, which is no reason to back off.
        if await keeper.state?.keyID == nil, try await keeper.key(enrollingWith: calls, timeout: timeout) == nil {
            return nil
        }
        guard let token = try await tokens.value(timeout: timeout, fetch: { await self.buyToken() }) else { return nil }
        return .token(token)
    }

    func assertion(over request: SignedRequest, timeout: Timeout) async throws -> Proof? {
        let currentKey = { try await self.keeper.key(enrollingWith: self.calls, timeout: timeout) }
        return try await keeper.proof(byKeyFrom: currentKey) { keyID in
            try await sign(request, with: keyID, timeout: timeout)
        }
    }

    /// The request has already waited once, so it now allows twice as long from the enrolment's start.
    func hurry() async throws -> Bool {
        try await keeper.hurry(enrollingWith: calls, timeout: Timeout(seconds: 2 * timeoutSeconds))
    }

    /// Call it once for each proof. The outcome is nil if there was no response.
    func settle(_ proof: Proof, outcome: ProofOutcome?) async {
        switch proof {
        case .token(let token):
            if outcome?.advice == .newToken { await tokens.discard(token, backsOff: true) }
        case .assertion(_, let keyID, let challenge, let place):
            if outcome?.advice == .newChallenge { await challenges.discard(challenge, backsOff: false) }
            if let outcome { await keeper.heed(outcome, about: keyID) }
            await window.leave(place)
        }
    }

    private func sign(_ request: SignedRequest, with keyID: String, timeout: Timeout) async throws -> Proof? {
        guard let first = try await challenge(timeout: timeout) else {
            keeper.report(.outage)
            return nil
        }
        let turn = try await signing.enter()
        defer { Task { [signing] in await signing.leave(turn) } }
        let hold = request.isUpload ? min(first.lifetime, Self.longestHoldOfAnUpload) : Self.longestHoldOfARequest
        let place = try await window.enter(window: first.counterWindow, longestHold: hold)
        // The challenge may have been refused or have grown old during the wait, and must outlast an upload.
        let again = Timeout(seconds: timeoutSeconds)
        let latest = (try? await challenge(timeout: again, wantsFresh: request.isUpload)) ?? first
        guard let signed = try? await signature(over: request, challenge: latest, with: keyID) else {
            await window.leave(place)
            try Task.checkCancellation()
            return nil
        }
        return .assertion(headers: signed.headers, keyID: keyID, challenge: latest, place: place)
    }

    private func signature(over request: SignedRequest, challenge: Challenge, with keyID: String) async throws
        -> AttestProof?
    {
        guard clock() >= signingBacksOffUntil else { return nil }
        let work = SharedWork { [keeper] in await keeper.sign(request, challenge: challenge.text, with: keyID) }
        guard let result = try await work.value(within: Timeout(seconds: timeoutSeconds)) else {
            signingBacksOffUntil = clock() + timeoutSeconds
            keeper.report(.signingFailed)
            return nil
        }
        return result
    }

    private func challenge(timeout: Timeout, wantsFresh: Bool = false) async throws -> Challenge? {
        try await challenges.value(timeout: timeout, wantsFresh: wantsFresh) { [calls, clock] in
            let askedAt = clock()
            guard let (data, response) = try? await calls.send(calls.request("challenge")),
                let answer = DeviceCalls.Answer(data, response), let text = answer.challenge
            else { return nil }
            let challenge = Challenge(
                text: text, counterWindow: max(0, answer.counterWindow ?? 0), lifetime: answer.expiresIn)
            return SharedGrant.Grant(value: challenge, askedAt: askedAt, lifetime: answer.expiresIn)
        }
    }

    private func buyToken() async -> SharedGrant<String>.Grant? {
        let request = calls.request("token")
        guard let signed = try? SignedRequest(method: request.method, path: request.target) else { return nil }
        var triedAdvice: Set<Advice> = []
        // Nobody waits longer for this than their own timeout allows.
        while let proof = try? await assertion(over: signed, timeout: Timeout(seconds: 60)) {
            let askedAt = clock()
            let reply = try? await calls.send(request.adding(proof.headers))
            let outcome = reply.map { ProofOutcome($1) }
            await settle(proof, outcome: outcome)
            if let (data, response) = reply, let answer = DeviceCalls.Answer(data, response), let token = answer.token {
                keeper.report(.tokenRenewed)
                return SharedGrant.Grant(value: token, askedAt: askedAt, lifetime: answer.expiresIn)
            }
            guard let advice = outcome?.advice, advice != .retryLater, !triedAdvice.contains(advice) else {
                break
            }
            triedAdvice.insert(advice)
        }
        return nil
    }
}
