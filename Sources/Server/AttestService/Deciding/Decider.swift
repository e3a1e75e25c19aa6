import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

/// The one place where the end of a flow becomes a verdict under the app's policies. It counts every verdict.
final class Decider {
    typealias Completion = (Result<Verdict, CallFailure>) -> Void

    /// A proof that has failed, and whose history it belongs to.
    struct FailedProof {
        let subject: Subject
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
    private let policies: AppPolicies
    private let exemptions: ExemptionStore
    private let clock: WallClock

    init(policies: AppPolicies, exemptions: ExemptionStore, tally: Tally, failures: FailureLog, clock: WallClock) {
        self.clock = clock
        self.policies = policies
        self.exemptions = exemptions
        self.tally = tally
        self.failures = failures
    }

    func verified(in scope: RequestScope) -> Verdict {
        let cohort = policies.cohort(of: scope.subject, under: policies.policy(in: scope))
        count(.ok, in: scope, cohort: cohort, isDenied: false)
        return .ok
    }

    /// Decides a request whose proof is missing or has failed. It may call `completion` before it returns.
    ///
    /// A block outranks the failure. Shadow mode serves such requests, so a blocked subject could otherwise send junk.
    func decide(
        _ failure: Unverified, of failed: FailedProof? = nil, in scope: RequestScope, completion: @escaping Completion
    ) {
        func conclude(given standing: Standing) {
            completion(
                Result { () throws(CallFailure) in try verdict(for: failure, of: failed, in: scope, given: standing) })
        }
        guard let subject = scope.subject, failure.dependsOnStanding else { return conclude(given: .ordinary) }
        let standing = exemptions.standing(of: subject.tag)
        // If Redis does not answer, the policy alone decides.
        standing.whenSettled { conclude(given: (try? standing.current()) ?? .ordinary) }
    }

    /// Decides from memory. A proof's failure is also kept for support.
    func verdict(
        for failure: Unverified, of failed: FailedProof? = nil, in scope: RequestScope,
        given standing: Standing = .ordinary
    ) throws(CallFailure) -> Verdict {
        let (reason, detail, wait) = try Self.describe(standing == .blocked ? .subjectBlocked : failure)
        let policy = policies.policy(in: scope)
        let cohort = policies.cohort(of: scope.subject, under: policy)
        let isSpared = policies.isInEmergencyShadow || standing == .exempt
        let allow = policy.allows(reason, in: isSpared ? .shadow : cohort)
        count(reason, in: scope, cohort: cohort, isDenied: !allow)
        guard reason != .overloaded else {
            let waits = Verdict.waitsInOverload
            return .overloaded(allow: allow, retryAfter: waits[Int(Moment.now.noise) % waits.count])
        }

        var verdict = Verdict(reason: reason, allow: allow, detail: detail, retryAfter: wait.map(jittered))
        if case .storeChanged(let at) = failure {
            verdict.staleFor = max(.zero, .seconds(clock.now.timeIntervalSince(at)) - Self.timeToHearOfAnEnd)
        }
        guard let failed else { return verdict }
        failures.note(verdict, of: failed, in: scope)
        // Clients re-encode queries, so the caller is told what was checked. A query may hold secrets, so that is not kept.
        if reason == .signatureInvalid, case .request(let request) = failed.signedContent {
            verdict.detail += "; checked as \(quoted(request.method, limit: 16)) \(quoted(request.path, limit: 512))"
        }
        return verdict
    }

    private static func describe(_ failure: Unverified) throws(CallFailure) -> (Reason, String, wait: Duration?) {
        switch failure {
        case .refused(let reason, let detail):
            return (reason, detail, nil)
        case .rateLimited(let what, let perMinute, let wait):
            return (.rateLimited, "rate of \(what): expected at most \(perMinute) a minute, saw more", wait)
        case .outage(let outage):
            return (.storeUnavailable, "Redis is unavailable: \(outage)", waitInOutage)
        case .storeChanged(let at):
            return (
                .storeChanged, "challenge: expected one from after \(at.rfc3339), when Redis changed, saw an older one",
                nil
            )
        case .issuerUnavailable(let provider):
            return (.storeUnavailable, "the keys of provider \(quoted(provider)) have not yet been read", waitInOutage)
        case .overloaded:
            return (.overloaded, "", nil)
        case .abandoned:
            throw .abandoned
        }
    }

    private func count(_ reason: Reason, in scope: RequestScope, cohort: Cohort, isDenied: Bool) {
        var outcome = Outcome(
            call: scope.call, reason: reason, cohort: cohort, isDenied: isDenied, action: scope.labels.action)
        outcome.provider = scope.labels.provider
        tally.count(outcome, clientVersion: scope.labels.clientVersion)
    }
}

extension Decider.FailedProof {
    init(proof: Proof, group: FailureStore.Group) {
        self.init(subject: proof.subject, keyID: proof.keyID, group: group, signedContent: proof.signedContent)
    }
}

/// Up to twice as long, so that devices that were refused together do not return together.
func jittered(_ wait: Duration) -> Duration {
    let least = wait.wholeMilliseconds
    return .milliseconds(least + Moment.now.noise % (least + 1))
}
