import AttestCrypto
import AttestModel
import AttestNetworking
import AttestStore
import AttestVerifier
import FoundationEssentials

/// The verification of one assertion, for `Assert` and for `Check`, as five steps. Each adds to `AssertionFacts`, which
/// alone decides the outcome.
///
/// The other flows are async functions. This one hands itself from step to step, because a task for each call
/// costs a fifth of all that the server adds to the signature check.
// Sendable because it belongs to one thread at a time, and its worker reads only what no longer changes.
final class AssertFlow: Job, @unchecked Sendable {
    /// What a verified assertion can bring besides its verdict.
    struct Extras {
        var wantsToken = false
        var wantsNextChallenge = false
    }

    struct Outcome {
        let verdict: Verdict
        /// It and the rest are nil unless the assertion is verified.
        var accepted: AssertionFacts.Accepted?
        var token: Token?
        var nextChallenge: Challenge?
    }

    typealias Completion = (Result<Outcome, CallFailure>) -> Void

    let weight = JobWeight.light
    let call: CallLifetime
    private let app: App
    private let proof: Proof
    private let extras: Extras
    private let scope: RequestScope
    private let permit: Permit
    private let completion: Completion
    private let challengeKind: ChallengeSigner.Kind?

    private let facts: AssertionFacts
    /// If no worker has begun it by then, it ends as overloaded.
    private var startBy: Moment?
    /// It is set only while the worker checks the signature.
    private var pending: PendingAssertion?
    /// It is signed along with the verification, to save a second trip to a worker, and shown only if all goes well.
    private var token: Token?

    // MARK: 1. On the loop, find the public key

    /// It calls `completion` once, which may be before it returns, and holds the permit until then.
    static func start(
        _ proof: Proof, with extras: Extras, in app: App, scope: RequestScope, for call: CallLifetime,
        holding permit: Permit, startBy: Moment? = nil, completion: @escaping Completion
    ) {
        let keyID: KeyID
        do {
            keyID = try KeyID(base64: proof.keyID)
        } catch {
            let failed = Decider.FailedProof(proof: proof, group: .strangers)
            return decide(
                Unverified(error), of: failed, in: app, scope: scope, completion: permit.held(until: completion))
        }
        // A token holds the key's risk, and is signed before the counter's step could bring that. So it needs a read.
        let cachedKey = extras.wantsToken ? nil : app.lane.server.publicKeys.find(keyID)
        let flow = AssertFlow(proof, extras, keyID, cachedKey, app, scope, call, permit, completion)
        flow.startBy = startBy
        guard cachedKey == nil else { return app.lane.pool.submit(flow) }
        app.stores.keys.findForCertain(keyID) { lookup in
            flow.facts.key = .readFirst(lookup)
            app.lane.pool.submit(flow)
        }
    }

    private init(
        _ proof: Proof, _ extras: Extras, _ keyID: KeyID, _ cachedKey: PublicKey?, _ app: App, _ scope: RequestScope,
        _ call: CallLifetime, _ permit: Permit, _ completion: @escaping Completion
    ) {
        self.proof = proof
        self.extras = extras
        self.app = app
        self.scope = scope
        self.call = call
        self.permit = permit
        self.completion = completion
        challengeKind = ChallengeSigner.Kind(of: proof.challenge)
        let claim = AssertionFacts.Claim(
            keyID: keyID, subject: proof.subject, challenge: proof.challenge, rules: app.rules,
            assertionsPerMinute: app.policies.own.current.assertionsPerKeyPerMinute)
        facts = AssertionFacts(claim: claim, key: cachedKey.map(AssertionFacts.Key.cached) ?? .unread)
    }

    // MARK: 2. On a worker, check the signature

    func begin() -> SignatureCheck? {
        do {
            pending = try beginVerifying()
        } catch {
            facts.signature = .failure(error)
        }
        return pending?.signature
    }

    func resume() {
        guard let checked = pending.take() else { return }
        do {
            facts.signature = .success(try facts.claim.rules.verifier.finishVerifying(checked))
        } catch {
            facts.signature = .failure(Unverified(error))
            return
        }
        if extras.wantsToken, let key = facts.usableKey {
            token = app.lane.server.tokens?.issue(for: key, in: app.settings, at: app.lane.clock.now)
        }
    }

    /// Returns nil if there is no key to check the assertion with.
    private func beginVerifying() throws(Unverified) -> PendingAssertion? {
        if let startBy, startBy < .now { throw .overloaded }
        let rules = facts.claim.rules
        let assertion = try checking { () throws(Rejection) in try Assertion(bytes: proof.object) }
        guard let publicKey = cachedKey ?? facts.usableKey?.publicKey else { return nil }
        try proof.checkHasChallenge(for: .assert, ifRequired: rules.settings.requiresAssertChallenge)
        return try checking { () throws(Rejection) in
            try rules.verifier.beginVerifying(assertion, by: publicKey, over: proof.clientData())
        }
    }

    private var cachedKey: PublicKey? {
        guard case .cached(let publicKey) = facts.key else { return nil }
        return publicKey
    }

    // MARK: 3. On the loop, check the challenge against the era

    func finish() {
        guard !call.isOver else { return end(with: .failure(.abandoned)) }
        guard case .success(let verified) = facts.signature else { return conclude() }
        guard let challengeKind else { return spend(verified.counter, watchedBy: nil) }
        let standing = app.challenges.standing(of: proof.challenge, as: challengeKind, for: proof.subject)
        guard case .undecided = standing else { return spend(verified.counter, given: .success(standing)) }
        app.challenges.standingAfterReadingEra(of: proof.challenge, as: challengeKind, for: proof.subject) { [self] in
            guard !call.isOver else { return end(with: .failure(.abandoned)) }
            spend(verified.counter, given: $0)
        }
    }

    private func spend(_ counter: UInt32, given standing: Result<ChallengeSigner.Standing, StoreUnavailable>) {
        switch standing {
        case .success(.live(let watch)):
            spend(counter, watchedBy: watch)
        case .success(.ended(let at)):
            // The counter is used all the same, or fail_open would serve one proof again and again.
            facts.challenge = .ended(at: at)
            spend(counter, watchedBy: nil)
        case .success(.invalid), .success(.undecided):
            facts.challenge = .invalid
            conclude()
        case .failure(let outage):
            facts.challenge = .unknown(outage)
            conclude()
        }
    }

    private var hasReusableChallenge: Bool {
        challengeKind == .reusable
    }

    // MARK: 4. In Redis, use up the counter and a one-time challenge

    private func spend(_ counter: UInt32, watchedBy watch: EraWatch?) {
        var step = CounterStep(of: facts.claim.keyID, heldBy: proof.subject, to: counter)
        step.window = app.rules.settings.counterWindow
        step.perMinute = facts.claim.assertionsPerMinute
        if !proof.challenge.isEmpty, !hasReusableChallenge { step.challenge = proof.challenge }

        // The next challenge is stored in the same round trip. If the proof fails after all, it expires unused.
        let needsStoredChallenge = extras.wantsNextChallenge && !hasReusableChallenge
        let nextChallenge = needsStoredChallenge ? app.challenges.storeNextChallenge(for: proof.subject) : nil

        Spending.start(step, keyWasRead: cachedKey == nil, watchedBy: watch, in: app.stores) { [self] counter, spent in
            facts.counter = counter
            if watch?.end != nil, counter.vouchesForKey { return concludeInEndedEra() }
            if facts.challenge == .live { facts.challenge = spent }
            guard let nextChallenge else { return conclude() }
            nextChallenge.whenSettled { self.conclude(storedChallenge: nextChallenge.outcome) }
        }
    }

    /// The era has ended while the proof was being spent, so Redis's word that it was fresh counts for nothing.
    private func concludeInEndedEra() {
        let kind = challengeKind ?? .oneTime
        app.challenges.standingAfterReadingEra(of: proof.challenge, as: kind, for: proof.subject) { [self] standing in
            facts.challenge =
                switch standing {
                case .success(.ended(let at)): .ended(at: at)
                case .success: .unknown(.eraInDoubt)
                case .failure(let outage): .unknown(outage)
                }
            conclude()
        }
    }

    // MARK: 5. On the loop, answer

    private func conclude(storedChallenge: Result<Challenge, StoreUnavailable>? = nil) {
        do {
            accept(try facts.verdict(), storedChallenge: storedChallenge)
        } catch  where facts.refusalNeedsKeyRecord {
            app.stores.keys.findForCertain(facts.claim.keyID) { [self] lookup in
                facts.key = .readAfterwards(lookup)
                conclude()
            }
        } catch {
            let failed = Decider.FailedProof(proof: proof, group: facts.group)
            Self.decide(error, of: failed, in: app, scope: scope, completion: end)
        }
    }

    private func accept(_ accepted: AssertionFacts.Accepted, storedChallenge: Result<Challenge, StoreUnavailable>?) {
        if let key = facts.usableKey { app.lane.server.publicKeys.insert(key.publicKey) }
        var outcome = Outcome(verdict: app.decider.verified(in: scope), accepted: accepted, token: token)
        if extras.wantsNextChallenge { outcome.nextChallenge = nextChallenge(stored: storedChallenge) }
        end(with: .success(outcome))
    }

    private func end(with result: Result<Outcome, CallFailure>) {
        permit.release()
        completion(result)
    }

    private func nextChallenge(stored: Result<Challenge, StoreUnavailable>?) -> Challenge? {
        switch stored {
        case .success(let challenge): challenge
        case .failure: app.challenges.fallbackChallenge(for: proof.subject)
        case nil: hasReusableChallenge ? app.challenges.reusableChallenge(for: proof.subject) : nil
        }
    }

    /// Gives an assertion that has failed its verdict.
    static func decide(
        _ failure: Unverified, of failed: Decider.FailedProof, in app: App, scope: RequestScope,
        completion: @escaping Completion
    ) {
        app.decider.decide(failure, of: failed, in: scope) { result in
            completion(result.map { Outcome(verdict: $0) })
        }
    }
}

extension AssertResponse {
    init(_ outcome: AssertFlow.Outcome) {
        let assertion = outcome.accepted?.assertion
        self.init(
            verdict: outcome.verdict, counter: assertion?.counter ?? 0, build: assertion?.build,
            risk: outcome.accepted?.risk, nextChallenge: outcome.nextChallenge, token: outcome.token)
    }
}
