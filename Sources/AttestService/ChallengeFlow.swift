import AttestEncoding
import AttestStore
import FoundationEssentials

/// How a request for an attestation challenge ended.
package enum Admission: String, CaseIterable, Sendable {
    case admitted
    case notAdmitted = "not_admitted"
    case paused
    case subjectLimited = "subject_limited"
    case budgetExhausted = "budget_exhausted"
}

extension App {
    func challenge(for purpose: ChallengePurpose, to subject: Subject) async throws(CallFailure) -> ChallengeResponse {
        let policy = policy.current
        let cohort = cohort(of: subject, under: policy)
        func counted(_ response: ChallengeResponse) -> ChallengeResponse {
            tally.count(Outcome(call: .challenge, reason: response.reason, cohort: cohort, isDenied: false))
            return response
        }
        do {
            // A device calls Apple before it can call Attest, so this is where enrolment is paced.
            if purpose == .attest {
                let (admission, wait) = try await admit(subject, in: cohort, under: policy)
                tally.activity.admissions[admission, default: 0] += 1
                guard admission == .admitted else {
                    let reason: Reason = admission == .notAdmitted ? .notAdmitted : .rateLimited
                    return counted(ChallengeResponse(reason: reason, retryAfter: jittered(wait)))
                }
            }
            return counted(
                ChallengeResponse(reason: .ok, challenge: try await issueChallenge(for: purpose, to: subject).value))
        } catch {
            guard purpose == .assert, policy.failsOpen else {
                _ = counted(ChallengeResponse(reason: .storeUnavailable))
                throw CallFailure(error)
            }
            // It is not stored, but with it an honest device still reaches Assert.
            return counted(
                ChallengeResponse(reason: .ok, challenge: Challenge(lifetime: rules.settings.assertChallengeLifetime)))
        }
    }

    /// With a refusal comes the least time for which the device should stay away.
    private func admit(
        _ subject: Subject, in cohort: Cohort, under policy: Policy
    ) async throws(StoreUnavailable) -> (Admission, wait: Duration) {
        guard cohort != .notAdmitted else { return (.notAdmitted, waitForRamp(of: policy, toReach: subject)) }
        guard policy.admissionsPerSecond > 0 else { return (.paused, .seconds(300)) }
        let refusal = try await buckets.admit(
            subject, perSecond: policy.admissionsPerSecond, perSubjectPerHour: policy.admissionsPerSubjectPerHour)
        return switch refusal {
        case nil: (.admitted, .zero)
        case .subjectLimited(let wait): (.subjectLimited, wait)
        // The next token is milliseconds away, but everyone who was refused is after it.
        case .budgetExhausted(let wait): (.budgetExhausted, max(wait, .seconds(10)))
        }
    }

    /// At most half an hour, since the policy may change.
    private func waitForRamp(of policy: Policy, toReach subject: Subject) -> Duration {
        let longest = 1800.0
        let needed = Double(rolloutBucket(of: subject, inApp: rules.settings.name) + 1) / 100
        guard let ramp = policy.ramp, needed <= ramp.targetPercent else { return .seconds(longest) }
        let share = (needed - policy.admitPercent) / (ramp.targetPercent - policy.admitPercent)
        return .seconds(min(longest, max(1, share * ramp.endsAt.timeIntervalSinceNow)))
    }
}

/// Up to twice as long, so that devices that were refused together do not return together.
func jittered(_ wait: Duration) -> Duration {
    .milliseconds(Int64.random(in: wait.wholeMilliseconds...2 * wait.wholeMilliseconds))
}
