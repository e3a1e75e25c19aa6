import AttestCrypto
import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// Why a token was TOKEN_INVALID. The raw values are a metric's labels.
package enum TokenRefusal: String, CaseIterable, Sendable {
    /// It is ours, and its time is up. Honest apps send a few of these.
    case expired
    /// It is forged or damaged, or is for another app, environment or subject.
    case invalid
}

/// One `Check` of a request with a token: verify the token on a worker unless the server knows it, then judge what
/// can change while it lasts. A token that holds costs no call to Redis, unless the revocations leave it in doubt.
struct TokenFlow {
    private static let assertionRequired = Unverified.refused(
        .assertionRequired, detail: "proof: expected an assertion, saw a token")
    private static let erased = Unverified.tokenInvalid(
        expected: "one of a user who is known", seen: "an erased user's")

    let check: CheckFlow
    let scope: RequestScope
    let completion: CheckFlow.Completion

    private var acceptsTokens: Bool {
        scope.action?.settings.acceptsTokens == true
    }

    /// Unless it throws, it calls `completion` once, which may be before it returns.
    func start(_ token: [UInt8], of subject: Subject) throws(CallFailure) {
        let app = check.app
        // A server without keys cannot give the app a better token, so there too the app must sign its request. Only
        // a token's claims tell whether it is a vouched one, for which that advice would be wrong.
        guard let authority = app.lane.server.tokens, acceptsTokens || !app.rules.vouchingProviders.isEmpty else {
            return check.decide(Self.assertionRequired, in: scope, completion: completion)
        }
        let cacheKey = TokenAuthority.cacheKey(of: token, for: subject, in: app.rules)
        if let known = authority.checked.find(cacheKey) { return judge(known, cachedAs: cacheKey, of: subject) }

        let permit = try check.shedder.permit(.light, for: check.call)
        let conclude = permit.held { (outcome: TokenJob.Outcome) in
            switch outcome {
            case .success(let checked):
                authority.checked.insert(checked, for: cacheKey)
                judge(checked, cachedAs: cacheKey, of: subject)
            case .failure(let failure):
                let needsAssertion = failure.reason == .tokenInvalid && !canAnyTokenHold
                refuse(needsAssertion ? Self.assertionRequired : failure, as: .invalid, in: scope)
            }
        }
        let job = TokenJob(token, of: subject, in: app.rules, under: authority, for: check.call, then: conclude)
        job.startBy = check.shedder.latestStart(ofCheck: check.call)
        app.lane.pool.submit(job)
    }

    private var canAnyTokenHold: Bool {
        acceptsTokens || check.app.rules.vouchingProviders.contains(where: accepts)
    }

    private func accepts(_ provider: String) -> Bool {
        scope.action?.settings.acceptedProviders.contains(provider) == true
    }

    private func judge(_ token: CheckedToken, cachedAs cacheKey: Digest, of subject: Subject) {
        var scope = scope
        scope.labels.provider = token.provider
        guard token.isVouched ? accepts(token.provider) : acceptsTokens else {
            let failure = token.isVouched ? .providerNotAccepted(token.provider) : Self.assertionRequired
            return refuse(failure, as: .invalid, in: scope)
        }
        do {
            try checkIsLive(token)
        } catch {
            return refuse(error, as: .expired, in: scope)
        }
        guard isInDoubt(token) else { return accept(token, of: subject, in: scope) }
        guard let permit = try? check.shedder.permit() else {
            return check.decide(.overloaded, in: scope, completion: completion)
        }
        check.app.lane.pool.loop.spawn { [scope] in
            defer { permit.release() }
            do throws(Unverified) {
                let confirmed = try await confirmInRedis(token, of: subject)
                check.app.lane.server.tokens?.checked.insert(confirmed, for: cacheKey)
                accept(confirmed, of: subject, in: scope)
            } catch {
                refuse(error, as: .expired, in: scope)
            }
        }
    }

    private func accept(_ token: CheckedToken, of subject: Subject, in scope: RequestScope) {
        let app = check.app
        let perMinute = app.settings.tokenRequestsPerMinute
        if let wait = app.lane.server.tokenLimiter.draw(for: token.key.number, perMinute: perMinute) {
            let failed = Decider.FailedProof(keyID: Array(token.keyID.utf8), group: .keyHolders)
            return check.decide(
                .tooManyWithToken(perMinute: perMinute, wait: wait), of: failed, in: scope, completion: completion)
        }
        var response = CheckResponse(app.decider.verified(in: scope), subject: subject)
        response.keyID = token.keyID
        response.provider = token.provider
        response.risk = token.riskMetric.map { Risk(metric: $0, reportedAt: Risk.unknownTime) }
        completion(.success(response))
    }

    private func checkIsLive(_ token: CheckedToken) throws(Unverified) {
        guard check.app.lane.clock.now < token.expiresAt else { throw .tokenExpired(at: token.expiresAt) }
        let revocations = check.app.lane.server.revocations
        guard revocations.hasBeenRead else {
            throw .outage(StoreUnavailable("this server has not yet read the recent revocations"))
        }
        if token.key != token.subject, revocations.isRevoked(token.key) { throw .keyRevoked(token.keyID) }
        if revocations.isRevoked(token.subject) { throw .subjectBlocked }
        // Without a key, only its time can tell a token from one that the subject has got since.
        if token.isVouched, let erasure = revocations.lastErasure(of: token.subject), token.issuedAt <= erasure {
            throw Self.erased
        }
    }

    /// Whether the token may have been revoked or erased, for all that the revocations say.
    private func isInDoubt(_ token: CheckedToken) -> Bool {
        let revocations = check.app.lane.server.revocations
        guard revocations.covers(tokenIssuedAt: Int(token.issuedAt)) else { return true }
        guard !token.isVouched, let erasure = revocations.lastErasure(of: token.subject) else { return false }
        return token.issuedAt < erasure + Revocations.allowanceForClocks
    }

    private func confirmInRedis(_ token: CheckedToken, of subject: Subject) async throws(Unverified) -> CheckedToken {
        var confirmed = token
        confirmed.issuedAt = UInt32(clamping: Int(check.app.lane.clock.now.timeIntervalSince1970))
        let keys = check.app.stores.keys
        if token.isVouched {
            if try await keys.isBlocked(subject.tag).settled().outcome.known() { throw .subjectBlocked }
        } else {
            let id = try checking { () throws(Rejection) in try KeyID(base64: Array(token.keyID.utf8)) }
            guard let key = try await keys.find(id).settled().outcome.known() else { throw Self.erased }
            try key.checkUsable(as: id, by: subject)
        }
        return confirmed
    }

    private func refuse(_ failure: Unverified, as refusal: TokenRefusal, in scope: RequestScope) {
        check.refuseToken(failure, as: refusal, in: scope, completion: completion)
    }
}

extension CheckFlow {
    /// `refusal` is what it counts as if it is TOKEN_INVALID.
    func refuseToken(
        _ failure: Unverified, as refusal: TokenRefusal, in scope: RequestScope, completion: @escaping Completion
    ) {
        if failure.reason == .tokenInvalid { app.decider.tally.activity.tokenRefusals[refusal, default: 0] += 1 }
        decide(failure, in: scope, completion: completion)
    }
}
