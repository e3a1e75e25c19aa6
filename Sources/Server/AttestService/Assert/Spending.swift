import AttestModel
import AttestRedis
import AttestStore

/// Uses up the counter and the one-time challenge of an assertion whose signature holds.
///
/// The two go in one script where Redis allows that. Otherwise the challenge gets a command of its own, but never
/// before Redis has said that the key may be used, so that a revoked key spends nothing.
final class Spending: CounterStepOwner {
    typealias Completion = (_ counter: CounterStep.Outcome, _ challenge: AssertionFacts.ChallengeState) -> Void

    private enum OneTimeChallenge {
        case absent
        case unspent([UInt8])
        case sentAlone(StoreOperation<Bool>)
    }

    private let stores: AppStores
    private let subject: Subject
    private let watch: EraWatch?
    private let completion: Completion
    private var challenge: OneTimeChallenge

    /// It calls `completion` once, which may be before it returns.
    static func start(
        _ step: CounterStep, keyWasRead: Bool, watchedBy watch: EraWatch?, in stores: AppStores,
        completion: @escaping Completion
    ) {
        let spending = Spending(step, watch, stores, completion)
        if keyWasRead, !stores.counters.spansSlots { spending.sendChallengeAlone() }
        stores.counters.take(step, for: spending)
    }

    private init(_ step: CounterStep, _ watch: EraWatch?, _ stores: AppStores, _ completion: @escaping Completion) {
        self.watch = watch
        self.stores = stores
        self.completion = completion
        subject = step.subject
        challenge = step.challenge.map(OneTimeChallenge.unspent) ?? .absent
    }

    func counterStepEnded(in outcome: CounterStep.Outcome, hasSpentChallenge: Bool) {
        if outcome.vouchesForKey, !hasSpentChallenge { sendChallengeAlone() }
        switch challenge {
        case .absent, .unspent:
            completion(outcome, .live)
        case .sentAlone(let command):
            command.whenSettled { [completion, watch] in
                watch?.check(command.answeredBy)
                switch command.outcome {
                case .success(let wasLive): completion(outcome, wasLive ? .live : .invalid)
                case .failure(let outage): completion(outcome, .unknown(outage))
                }
            }
        }
    }

    private func sendChallengeAlone() {
        guard case .unspent(let text) = challenge else { return }
        challenge = .sentAlone(stores.challenges.spend(text, for: .assert, of: subject))
    }
}
