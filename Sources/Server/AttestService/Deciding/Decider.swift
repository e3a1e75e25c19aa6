import AttestModel
import AttestNetworking
import AttestRedis
import AttestStore
import AttestSupport
import FoundationEssentials

/// The one place where the end of a flow becomes a verdict under the app's policies. It counts every verdict.
final class Decider {
    typealias Completion = (Result<Verdict, CallFailure>) -> Void

    /// A proof that has failed, and which of its subject's histories it belongs to.
    struct FailedProof {
        /// As the device spelled it.
        let keyID: [UInt8]
        let group: FailureStore.Group
        var signedContent: Proof.SignedContent?
    }

    static let waitInOutage = Duration.seconds(1)
    /// Another server may verify a challenge for this long after its era has ended, until it next reads the era.
    private static let timeToHearOfAnEnd = Duration.seconds(1)

    let tally: Tally
    let failures: FailureLog
    private let app: String
    private let policies: AppPolicies
    private let exemptions: ExemptionStore
    private let lane: LaneContext

    init(
        of app: String, policies: AppPolicies, exemptions: ExemptionStore, tally: Tally, failures: FailureLog,
        on lane: LaneContext
    ) {
        self.app = app
        self.policies = policies
        self.exemptions = exemptions
        self.tally = tally
        self.failures = failures
        self.lane = lane
    }

    func verified(in scope: RequestScope) -> Verdict {
        countServed(.ok, in: scope)
        return .ok
    }

    func countServed(_ reason: Reason, in scope: RequestScope) {
        let cohort = policies.cohort(of: scope.subject, under: policies.policy(in: scope))
        count(reason, in: scope, cohort: cohort, isDenied: false)
    }

    /// Decides a request whose proof is missing or has failed. It may call `completion` before it returns.
    ///
    /// A block outranks the failure. Shadow mode serves such requests, so a blocked subject could otherwise send junk.
    func decide(
        _ failure: Unverified, of failed: FailedProof? = nil, in scope: RequestScope, completion: @escaping Completion
    ) {
        func conclude(given standing: Standing, redisIsAway: Bool) {
            let failure = redisIsAway && failure.reason == .noProof ? .noProofInOutage : failure
            completion(
                Result { () throws(CallFailure) in try verdict(for: failure, of: failed, in: scope, given: standing) })
        }
        guard let subject = scope.subject, failure.dependsOnStanding else {
            return conclude(given: .ordinary, redisIsAway: !lane.redis.isConnected)
        }
        let read = exemptions.standing(of: subject.tag)
        read.whenSettled {
            switch read.outcome {
            case .success(let standing): conclude(given: standing, redisIsAway: false)
            // Without an answer, the policy alone decides.
            case .failure(let outage): conclude(given: .ordinary, redisIsAway: !outage.isUnreadableRecord)
            }
        }
    }

    /// Decides from memory. The failure is also kept for support.
    func verdict(
        for failure: Unverified, of failed: FailedProof? = nil, in scope: RequestScope,
        given standing: Standing = .ordinary
    ) throws(CallFailure) -> Verdict {
        let policy = policies.policy(in: scope)
        let cohort = policies.cohort(of: scope.subject, under: policy)
        let isSpared = policies.isInEmergencyShadow || standing == .exempt
        var verdict = try judge(standing == .blocked ? .subjectBlocked : failure) { reason in
            if reason == .overloaded, scope.isDeniedInOverload { return false }
            return policy.allows(reason, in: isSpared ? .shadow : cohort)
        }
        count(verdict.reason, in: scope, cohort: cohort, isDenied: !verdict.allow)
        if !verdict.allow, lane.server.denials?.write(verdict, of: failed, in: scope, ofApp: app) == false {
            tally.activity.unloggedDenials += 1
        }
        failures.note(verdict, of: failed, in: scope)
        // Clients re-encode queries, so the caller is told what was checked. A query may hold secrets, so that is not kept.
        if verdict.reason == .signatureInvalid, case .request(let request) = failed?.signedContent {
            verdict.detail += "; checked as \(quoted(request.method, limit: 16)) \(quoted(request.path, limit: 512))"
        }
        return verdict
    }

    private func judge(_ failure: Unverified, by allows: (Reason) -> Bool) throws(CallFailure) -> Verdict {
        func verdict(_ reason: Reason, _ detail: String, wait: Duration? = nil) -> Verdict {
            Verdict(reason: reason, allow: allows(reason), detail: detail, retryAfter: wait.map(jittered))
        }
        switch failure {
        case .refused(let reason, let detail):
            return verdict(reason, detail)
        case .rateLimited(let what, let perMinute, let wait):
            return verdict(
                .rateLimited, "rate of \(what): expected at most \(perMinute) a minute, saw more", wait: wait)
        case .quotaExceeded(let quotas, let wait):
            let seen = quotas.map { "\($0.remaining) of \($0.limit) in \($0.name)" }.joined(separator: ", ")
            let detail = "quotas: expected enough left for the request, saw \(seen)"
            return Verdict(reason: .quotaExceeded, allow: false, detail: detail, retryAfter: wait)
        case .outage(let outage):
            return verdict(.storeUnavailable, "Redis is unavailable: \(outage)", wait: Self.waitInOutage)
        case .noProofInOutage:
            let allow = allows(.storeUnavailable)
            let detail = "proof: expected an assertion, saw none while Redis is away"
            return Verdict(
                reason: .noProof, allow: allow, detail: detail, retryAfter: allow ? nil : jittered(Self.waitInOutage))
        case .storeChanged(let at):
            var stale = verdict(
                .storeChanged, "challenge: expected one from after \(at.rfc3339), when Redis changed, saw an older one")
            stale.staleFor = max(.zero, .seconds(lane.clock.now.timeIntervalSince(at)) - Self.timeToHearOfAnEnd)
            return stale
        case .issuerUnavailable(let provider):
            let detail = "the keys of provider \(quoted(provider)) have not yet been read"
            return verdict(.storeUnavailable, detail, wait: Self.waitInOutage)
        case .overloaded:
            let waits = Verdict.waitsInOverload
            return .overloaded(allow: allows(.overloaded), retryAfter: waits[Int(Moment.now.noise) % waits.count])
        case .abandoned:
            throw .abandoned
        }
    }

    private func count(_ reason: Reason, in scope: RequestScope, cohort: Cohort, isDenied: Bool) {
        if !isDenied, scope.leaveCountToQuotas() { return }
        var outcome = Outcome(
            call: scope.call, reason: reason, cohort: cohort, isDenied: isDenied, action: scope.labels.action)
        outcome.provider = scope.labels.provider
        tally.count(outcome, clientVersion: scope.labels.clientVersion)
    }
}

extension Decider.FailedProof {
    init(proof: Proof, group: FailureStore.Group) {
        self.init(keyID: proof.keyID, group: group, signedContent: proof.signedContent)
    }
}

/// Up to twice as long, so that devices that were refused together do not return together.
func jittered(_ wait: Duration) -> Duration {
    let least = wait.wholeMilliseconds
    return .milliseconds(least + Moment.now.noise % (least + 1))
}

extension RequestScope {
    /// Returns false if no quota is to come.
    fileprivate func leaveCountToQuotas() -> Bool {
        charging?.scope.labels.provider = labels.provider
        return charging != nil
    }
}
