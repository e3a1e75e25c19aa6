import AttestModel
import AttestNetworking
import AttestStore
import AttestVerifier
import FoundationEssentials

/// One `Assert` call: find the public key, verify on a worker, and have Redis judge the key and the counter.
///
/// A key from the cache only lets the signature be checked early. Unless the counter's step then vouches for it, the
/// key is read after all, so that the verdict is the one that a read at the start would have given.
///
/// The other flows are async functions. This one hands itself from step to step, because a task for each call
/// costs a fifth of all that the server adds to the signature check.
// Sendable because it belongs to one thread at a time, and its worker reads only what no longer changes.
final class AssertFlow: Job, CounterStepOwner, @unchecked Sendable {
    typealias Completion = (Result<AssertResponse, CallFailure>) -> Void

    let call: CallLifetime
    private let app: App
    private let rules: App.Rules
    private let request: AssertRequest
    private let keyID: KeyID
    private let scope: RequestScope
    private let completion: Completion

    private var cachedKey: PublicKey?
    private var lookup = Result<EnrolledKey?, StoreUnavailable>.success(nil)
    /// It keeps this value if the call is over before a worker gets to it.
    private var verification = Result<VerifiedAssertion, Unverified>.failure(.abandoned)
    /// It is signed along with the verification, to save a second trip to a worker, and shown only if all goes well.
    private var token: Token?
    /// Set where a one-time challenge is spent by a command of its own.
    private var challengeSpending: StoreOperation<Bool>?
    private var nextStoredChallenge: StoreOperation<Challenge>?

    var weight: JobWeight {
        request.proof.hasLargeContent ? .heavy : .light
    }

    private var hasReusableChallenge: Bool {
        ReusableChallenges.isOfThisKind(request.proof.challenge)
    }

    private var hasOneTimeChallenge: Bool {
        !request.proof.challenge.isEmpty && !hasReusableChallenge
    }

    // MARK: 1. On the loop, find the public key

    static func start(
        _ request: AssertRequest, in app: App, scope: RequestScope, for call: CallLifetime,
        completion: @escaping Completion
    ) {
        do {
            AssertFlow(request, try KeyID(base64: request.proof.keyID), app, scope, call, completion).start()
        } catch {
            app.refuse(Unverified(error), of: request.proof, in: scope, among: .strangers, completion: completion)
        }
    }

    private init(
        _ request: AssertRequest, _ keyID: KeyID, _ app: App, _ scope: RequestScope, _ call: CallLifetime,
        _ completion: @escaping Completion
    ) {
        self.request = request
        self.keyID = keyID
        self.app = app
        self.scope = scope
        self.call = call
        self.completion = completion
        rules = app.rules
    }

    private func start() {
        // A token holds the key's risk, and is signed before the counter's step could bring that.
        cachedKey = request.wantsToken ? nil : app.publicKeys.find(keyID)
        guard cachedKey == nil else { return app.pool.submit(self) }
        readKey { [self] in app.pool.submit(self) }
    }

    private func readKey(then next: @escaping () -> Void) {
        app.keys.findForCertain(keyID) { [self] outcome in
            lookup = outcome
            next()
        }
    }

    private func usableKey() throws(Unverified) -> EnrolledKey {
        guard let key = try lookup.known() else { throw .keyUnknown(keyID, in: rules.settings) }
        try key.checkUsable(as: keyID, by: request.proof.subject)
        return key
    }

    // MARK: 2. On a worker, verify

    func perform() {
        do {
            verification = .success(try verify())
            if request.wantsToken { token = app.tokens?.issue(for: try usableKey(), in: rules.settings, at: Date()) }
        } catch {
            verification = .failure(error)
        }
    }

    private func verify() throws(Unverified) -> VerifiedAssertion {
        // Junk is malformed whatever Redis said, or whether it said anything.
        let assertion = try checking { () throws(Rejection) in try Assertion(bytes: request.proof.object) }
        let publicKey = if let cachedKey { cachedKey } else { try usableKey().publicKey }
        try request.proof.checkHasChallenge(for: .assert, ifRequired: rules.settings.requiresAssertChallenge)
        return try checking { () throws(Rejection) in
            try rules.verifier.verifyAllButCounter(assertion, by: publicKey, over: request.proof.clientData())
        }
    }

    // MARK: 3. On the loop, spend

    func finish() {
        guard !call.isOver else { return completion(.failure(.abandoned)) }
        do {
            let verified = try verification.get()
            if hasReusableChallenge { try checkReusableChallenge() }
            spend(verified.counter)
        } catch {
            refuseOnceKeyIsRead(error)
        }
    }

    private func checkReusableChallenge() throws(Unverified) {
        let holds: Bool
        do {
            holds = try app.reusableChallenges.check(request.proof.challenge, of: request.proof.subject, at: Date())
        } catch {
            throw .outage(error)
        }
        guard holds else { throw .challengeUnknown(request.proof.challenge, for: .assert) }
    }

    private func spend(_ counter: UInt32) {
        let subject = request.proof.subject
        var step = CounterStep(of: keyID, heldBy: subject, to: counter)
        step.window = rules.settings.counterWindow
        step.perMinute = app.policy.current.assertionsPerKeyPerMinute
        if hasOneTimeChallenge {
            step.challenge = request.proof.challenge
            // On a Cluster the challenge needs a command of its own, which can go at once if the key has been read.
            if !app.counters.spansSlots, cachedKey == nil { spendChallenge() }
        }
        // The next challenge is stored in the same round trip. If the proof fails after all, it expires unused.
        if request.wantsNextChallenge, !hasReusableChallenge, app.waitForStoredChallenge(of: subject) == nil {
            nextStoredChallenge = app.issueChallenge(for: .assert, to: subject)
        }
        app.counters.take(step, for: self)
    }

    private func spendChallenge() {
        challengeSpending = app.spendChallenge(of: request.proof, for: .assert)
    }

    func counterStepEnded(in outcome: CounterStep.Outcome, hasSpentChallenge: Bool) {
        if hasOneTimeChallenge, !hasSpentChallenge, challengeSpending == nil, outcome.vouchesForKey { spendChallenge() }
        conclude(with: outcome)
    }

    // MARK: 4. On the loop, answer

    private func conclude(with outcome: CounterStep.Outcome) {
        if let challengeSpending, !challengeSpending.isSettled {
            return challengeSpending.whenSettled { self.conclude(with: outcome) }
        }
        if let nextStoredChallenge, !nextStoredChallenge.isSettled {
            return nextStoredChallenge.whenSettled { self.conclude(with: outcome) }
        }
        do {
            let verified = try verification.get()
            accept(verified, risk: try judge(outcome, of: verified.counter))
        } catch {
            if outcome.vouchesForKey { return refuse(error, among: .keyHolders) }
            // A Redis that has just been silent is not asked a second time.
            if case .unknown(let outage) = outcome, !outage.wasAnswered { return refuse(error, among: .keyHolders) }
            refuseOnceKeyIsRead(error)
        }
    }

    /// A refusal that is certain outranks an unknown outcome of the other write. It returns the key's risk.
    private func judge(_ outcome: CounterStep.Outcome, of counter: UInt32) throws(Unverified) -> Risk? {
        switch (outcome, challengeSpending?.outcome) {
        case (.keyRevoked, _): throw .keyRevoked(keyID)
        case (.subjectBlocked, _): throw .subjectBlocked
        case (.keyGone, _): throw .keyUnknown(keyID, in: rules.settings)
        case (_, .success(false)): throw .challengeUnknown(request.proof.challenge, for: .assert)
        case (.replayed(let highest), _):
            throw .counterReplayed(counter, highest: highest, window: rules.settings.counterWindow)
        case (.rateLimited(let wait), _):
            throw .rateLimited(perMinute: app.policy.current.assertionsPerKeyPerMinute, wait: wait)
        case (.unknown(let outage), _), (_, .failure(let outage)): throw .outage(outage)
        case (.accepted(let risk), _): return risk
        }
    }

    private func accept(_ verified: VerifiedAssertion, risk: Risk?) {
        if cachedKey == nil, case .success(let key?) = lookup { app.publicKeys.insert(key.publicKey) }
        var response = AssertResponse(
            verdict: app.verified(in: scope), counter: verified.counter, build: verified.build, risk: risk,
            nextChallenge: request.wantsNextChallenge ? nextChallenge() : nil, token: token)
        response.keyID = keyID
        completion(.success(response))
    }

    private func nextChallenge() -> Challenge? {
        switch nextStoredChallenge?.outcome {
        case .success(let challenge): challenge
        case .failure: app.fallbackChallenge(for: request.proof.subject)
        case nil: hasReusableChallenge ? app.reusableChallenge(for: request.proof.subject) : nil
        }
    }

    private func refuseOnceKeyIsRead(_ failure: Unverified) {
        guard cachedKey != nil else { return refuse(failure, among: group) }
        readKey { [self] in refuse(weighKey(against: failure), among: group) }
    }

    /// What Redis says of the key comes before every other check but the parsing.
    private func weighKey(against failure: Unverified) -> Unverified {
        if case .refused(.malformed, _) = failure { return failure }
        do {
            _ = try usableKey()
        } catch {
            return error
        }
        // The app would discard a key that is there.
        guard case .refused(.keyUnknown, _) = failure else { return failure }
        return .outage(StoreUnavailable("the key changed while the assertion was being checked"))
    }

    private var group: FailureStore.Group {
        (try? lookup.get())?.subject == request.proof.subject ? .keyHolders : .strangers
    }

    private func refuse(_ failure: Unverified, among group: FailureStore.Group) {
        app.refuse(failure, of: request.proof, in: scope, among: group, completion: completion)
    }
}
