import AttestCrypto
import AttestModel
import AttestNetworking
import AttestStore
import FoundationEssentials

/// One `Check` of a request with another issuer's token: verify the token on a worker unless the server knows it, and
/// then see that the request's subject is not blocked.
///
/// The issuer knows nothing of blocks, and gives a blocked subject new tokens long after its block has left the recent
/// revocations. So a token's first use by a subject asks Redis, and only later uses go by that list.
struct IssuerTokenFlow {
    let check: CheckFlow
    let issuer: Issuer
    let scope: RequestScope
    let completion: CheckFlow.Completion

    private var server: ServerState {
        check.app.lane.server
    }

    /// Unless it throws, it calls `completion` once, which may be before it returns.
    func start(_ token: [UInt8]) throws(CallFailure) {
        guard scope.action?.settings.acceptedProviders.contains(issuer.provider) == true else {
            return refuse(.providerNotAccepted(issuer.provider), as: .invalid)
        }
        guard let keys = issuer.keys.current.keys else {
            return check.decide(.issuerUnavailable(provider: issuer.provider), in: scope, completion: completion)
        }
        let cacheKey = issuer.cacheKey(of: token)
        if let known = server.issuerTokens.find(cacheKey),
            keys.contains(where: { $0.fingerprint == known.keyFingerprint })
        {
            return try judge(known, cachedAs: cacheKey)
        }

        let permit = try check.shedder.permit(.light, for: check.call)
        let conclude = permit.held { (outcome: Result<IssuerToken, Unverified>) in
            do {
                let checked = try outcome.get()
                server.issuerTokens.insert(checked, for: cacheKey)
                try judge(checked, cachedAs: cacheKey)
            } catch {
                // `judge` throws only for an overload.
                refuse(error as? Unverified ?? .overloaded, as: .invalid)
            }
        }
        let startBy = check.shedder.latestStart(ofCheck: check.call)
        let now = server.clock.now
        let job = ClosureJob(.light, for: check.call, then: conclude) { [issuer] () throws(Unverified) in
            if let startBy, startBy < .now { throw .overloaded }
            return try issuer.check(token, against: keys, at: now)
        }
        check.app.lane.pool.submit(job)
    }

    private func judge(_ token: IssuerToken, cachedAs cacheKey: Digest) throws(CallFailure) {
        let now = server.clock.now
        guard now < token.expiresAt else { return refuse(.tokenExpired(at: token.expiresAt), as: .expired) }
        scope.charging?.issuerToken = (token, cacheKey)
        guard let subject = scope.subject else {
            guard scope.charging?.needsSubject == true else { return accept(token) }
            return refuse(.proofWithoutSubject, as: .invalid)
        }
        let subjectHash = subject.hashValue
        let clearance = token.cleared?.subjectHash == subjectHash ? token.cleared : nil
        let holder = clearance?.holder ?? Holder(subject.tag, in: check.app.rules)
        let revocations = server.revocations
        guard !revocations.isRevoked(holder) else { return refuse(.subjectBlocked, as: .invalid) }
        if let clearance, revocations.covers(tokenIssuedAt: Int(clearance.askedAt)), revocations.hasBeenRead {
            return accept(token)
        }

        let permit = try check.shedder.permit()
        let block = check.app.stores.keys.isBlocked(subject.tag)
        block.whenSettled {
            permit.release()
            switch block.outcome {
            case .success(true):
                refuse(.subjectBlocked, as: .invalid)
            case .success(false):
                var cleared = token
                cleared.cleared = IssuerToken.Clearance(
                    subjectHash: subjectHash, holder: holder, askedAt: UInt32(clamping: Int(now.timeIntervalSince1970)))
                server.issuerTokens.insert(cleared, for: cacheKey)
                accept(token)
            case .failure:
                // Tokens go on working while Redis is away.
                accept(token)
            }
        }
    }

    private func accept(_ token: IssuerToken) {
        let perMinute = check.app.settings.tokenRequestsPerMinute
        if let wait = server.tokenLimiter.draw(for: token.number, perMinute: perMinute) {
            return check.decide(
                .tooManyWithToken(perMinute: perMinute, wait: wait), in: scope, completion: completion)
        }
        var response = CheckResponse(check.app.decider.verified(in: scope), subject: scope.subject)
        response.provider = issuer.provider
        completion(.success(response))
    }

    private func refuse(_ failure: Unverified, as refusal: TokenRefusal) {
        check.refuseToken(failure, as: refusal, in: scope, completion: completion)
    }
}
