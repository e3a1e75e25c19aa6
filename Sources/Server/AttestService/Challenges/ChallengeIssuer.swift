import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

/// Issues one app's challenges on one lane: reusable ones from memory, and one-time ones within their limits.
final class ChallengeIssuer {
    private static let waitWhilePaused = Duration.seconds(300)
    /// The policy may change meanwhile. With its jitter, this is half an hour at most.
    private static let longestWait = Duration.seconds(900)

    let overbooking: OverbookingKeeper
    private let limiter: MinuteLimiter
    private let signer: ChallengeSigner
    private let eras: EraKeeper
    private let settings: AppSettings
    private let stores: AppStores
    private let policies: AppPolicies
    private let tally: Tally
    private let clock: WallClock

    /// `old` is the issuer before a reload, whose limits go on.
    init(
        rules: AppRules, stores: AppStores, policies: AppPolicies, tally: Tally, on lane: LaneContext,
        succeeding old: ChallengeIssuer?
    ) {
        self.stores = stores
        self.policies = policies
        self.tally = tally
        settings = rules.settings
        clock = lane.clock
        signer = ChallengeSigner(scope: rules.scope)
        eras = lane.eras
        limiter = old?.limiter ?? MinuteLimiter()
        overbooking = old?.overbooking ?? OverbookingKeeper(buckets: stores.admissions)
    }

    /// One `Challenge` call, which is counted however it ends.
    func answer(_ request: ChallengeRequest) async throws(CallFailure) -> ChallengeResponse {
        let policy = policies.own.current
        let cohort = policies.cohort(of: request.subject, under: policy)
        var reason = Reason.storeUnavailable
        defer { tally.count(Outcome(call: .challenge, reason: reason, cohort: cohort, isDenied: false)) }
        let response = try await usingRedis { () async throws(StoreUnavailable) in
            switch request.purpose {
            case .attest:
                try await enrolmentChallenge(for: request.subject, in: cohort, under: policy)
            case .assert:
                try await assertionChallenge(for: request.subject, isReusable: request.isReusable)
            }
        }
        reason = response.reason
        return response
    }

    // MARK: For assertions

    func reusableChallenge(for subject: Subject) -> Challenge {
        sign(.reusable, for: subject)
    }

    /// From memory.
    func standing(of challenge: [UInt8], as kind: ChallengeSigner.Kind, for subject: Subject)
        -> ChallengeSigner.Standing
    {
        signer.check(challenge, as: kind, of: subject, in: eras.current, at: clock.now)
    }

    /// For a challenge that memory leaves undecided. Another server may have just made its secret, so the device is
    /// blamed only once Redis has said that there is no such secret.
    func standingAfterReadingEra(
        of challenge: [UInt8], as kind: ChallengeSigner.Kind, for subject: Subject,
        completion: @escaping (Result<ChallengeSigner.Standing, StoreUnavailable>) -> Void
    ) {
        eras.afterNextRead { [self] failure in
            let standing = standing(of: challenge, as: kind, for: subject)
            guard case .undecided = standing else { return completion(.success(standing)) }
            if let failure { return completion(.failure(failure)) }
            guard eras.current?.watch.end == nil else { return completion(.failure(.eraInDoubt)) }
            guard eras.mayYetHearOfMore else { return completion(.success(.invalid)) }
            standingAfterReadingEra(of: challenge, as: kind, for: subject, completion: completion)
        }
    }

    /// Stores the one-time challenge that an assertion has asked for. Returns nil if the subject is past its limit.
    func storeNextChallenge(for subject: Subject) -> StoreOperation<Challenge>? {
        guard limiter.draw(for: subject, perMinute: settings.challengesPerSubjectPerMinute) == nil else { return nil }
        return storeAssertionChallenge(for: subject)
    }

    /// What to give a device when its one-time challenge cannot be stored, if the app goes on serving in an outage.
    func fallbackChallenge(for subject: Subject) -> Challenge? {
        // The challenge may be for any action, so one action that fails open is enough.
        let servesInOutage = policies.isInEmergencyShadow || policies.all.contains { $0.current.failsOpen }
        return servesInOutage ? reusableChallenge(for: subject) : nil
    }

    private func assertionChallenge(for subject: Subject, isReusable: Bool) async throws(StoreUnavailable)
        -> ChallengeResponse
    {
        await leaveEndedEra()
        if isReusable { return ChallengeResponse(reason: .ok, challenge: reusableChallenge(for: subject)) }
        if let wait = limiter.draw(for: subject, perMinute: settings.challengesPerSubjectPerMinute) {
            return ChallengeResponse(reason: .rateLimited, retryAfter: jittered(max(wait, .seconds(1))))
        }
        do {
            var stored = await storeAssertionChallenge(for: subject).settled().outcome
            if case .failure(.eraInDoubt) = stored {
                await leaveEndedEra()
                stored = await storeAssertionChallenge(for: subject).settled().outcome
            }
            return ChallengeResponse(reason: .ok, challenge: try stored.get())
        } catch {
            guard let fallback = fallbackChallenge(for: subject) else { throw error }
            return ChallengeResponse(reason: .ok, challenge: fallback)
        }
    }

    /// A challenge of an era that is over would only send the device back for another.
    private func leaveEndedEra() async {
        guard eras.current == nil || eras.current?.watch.end != nil else { return }
        let read = Promise<Void>()
        eras.afterNextRead { _ in read.fulfill(()) }
        await read.value
    }

    private func storeAssertionChallenge(for subject: Subject) -> StoreOperation<Challenge> {
        // The watch is read first, so that it is never of a later era than the secret.
        let watch = eras.current?.watch
        let challenge = sign(.oneTime, for: subject)
        let lifetime = settings.assertChallengeLifetime
        return stores.challenges.storeToAssert(challenge, of: subject, lifetime: lifetime, in: watch)
    }

    private func sign(_ kind: ChallengeSigner.Kind, for subject: Subject) -> Challenge {
        let expiresAt = clock.now + settings.assertChallengeLifetime.inSeconds
        return signer.issue(kind, to: subject, under: eras.signingSecret, until: expiresAt)
    }

    // MARK: For enrolments

    func overbookingFactor(under policy: Policy) -> Double {
        overbooking.estimate.factor(
            budget: Double(policy.admissionsPerSecond), atMost: Double(settings.admissionOverbooking))
    }

    /// A device calls Apple before it can call Attest, so this is where enrolment is paced.
    private func enrolmentChallenge(for subject: Subject, in cohort: Cohort, under policy: Policy)
        async throws(StoreUnavailable) -> ChallengeResponse
    {
        // An emergency lifts denials. It does not let the file's policy decide who enrols.
        guard policies.own.hasBeenRead else { throw StoreUnavailable("the app's policy has not been read") }
        let (admission, leastWait) = try await admit(subject, in: cohort, under: policy)
        let wait = min(leastWait, Self.longestWait)
        tally.activity.admissions[admission, default: 0] += 1
        if admission == .budgetExhausted { overbooking.countRefusal() }
        switch admission {
        case .admitted:
            let write = stores.challenges.issueToEnrol(subject, lifetime: settings.attestChallengeLifetime)
            let challenge = try await write.value
            overbooking.countChallenge()
            return ChallengeResponse(reason: .ok, challenge: challenge)
        case .blocked:
            return ChallengeResponse(reason: .subjectBlocked)
        case .notAdmitted:
            return ChallengeResponse(reason: .notAdmitted, retryAfter: jittered(wait))
        case .paused, .subjectLimited, .budgetExhausted:
            return ChallengeResponse(reason: .rateLimited, retryAfter: jittered(wait))
        }
    }

    /// With a refusal comes the least time for which the device should stay away.
    private func admit(
        _ subject: Subject, in cohort: Cohort, under policy: Policy
    ) async throws(StoreUnavailable) -> (Admission, wait: Duration) {
        guard cohort != .notAdmitted else { return (.notAdmitted, waitForRamp(of: policy, toReach: subject)) }
        guard policy.admissionsPerSecond > 0 else { return (.paused, Self.waitWhilePaused) }
        if try await stores.keys.isBlocked(subject.tag).value { return (.blocked, .zero) }
        overbooking.noteDemand()
        let rate = Double(policy.admissionsPerSecond) * overbookingFactor(under: policy)
        let refusal = try await stores.admissions.admit(
            subject, perSecond: rate, perSubjectPerHour: policy.admissionsPerSubjectPerHour)
        return switch refusal {
        case nil: (.admitted, .zero)
        case .subjectLimited(let wait): (.subjectLimited, wait)
        case .budgetExhausted(let wait): (.budgetExhausted, wait)
        }
    }

    /// The time until the ramp should admit the subject.
    private func waitForRamp(of policy: Policy, toReach subject: Subject) -> Duration {
        let neededPercent = Double(rolloutBucket(of: subject, inApp: settings.name) + 1) / 100
        guard let ramp = policy.ramp, neededPercent <= ramp.targetPercent else { return Self.longestWait }
        let share = (neededPercent - policy.admitPercent) / (ramp.targetPercent - policy.admitPercent)
        return .seconds(max(1, share * ramp.endsAt.timeIntervalSince(clock.now)))
    }
}
