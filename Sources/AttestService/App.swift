import AttestApple
import AttestModel
import AttestRedis
import AttestStore
import AttestSupport
import AttestSystem
import AttestVerifier
import FoundationEssentials

/// One app's rules and stores, on one loop. Each of its flows has a file.
final class App {
    /// The part that workers share.
    final class Rules: Sendable {
        let settings: AppSettings
        let verifier: AppAttestVerifier
        /// The app's name and environment, each as a line. What is hashed after them holds for no other app.
        let scope: [UInt8]

        init(_ settings: AppSettings) {
            self.settings = settings
            scope = Array("\(settings.name)\n\(settings.environment.rawValue)\n".utf8)
            verifier = AppAttestVerifier(
                appIDs: [settings.appID] + settings.otherAppIDs, environment: settings.environment,
                builds: settings.builds,
                receiptMaxAge: settings.receiptMaxAge, roots: settings.testRoots ?? .apple)
        }
    }

    /// One of the app's actions, on this lane.
    final class Action {
        let settings: ActionSettings
        let policy: PolicyKeeper

        init(_ settings: ActionSettings, policy: PolicyKeeper) {
            self.settings = settings
            self.policy = policy
        }
    }

    let rules: Rules
    let actions: [Action]
    let overbooking: OverbookingKeeper
    /// Nil for a server without `tokens`.
    let tokens: TokenAuthority?
    let challenges: ChallengeStore
    let reusableChallenges: ReusableChallenges
    let challengeLimiter: SubjectLimiter
    let keys: KeyStore
    let publicKeys: PublicKeyCache
    let counters: CounterStore
    let links: LinkStore
    let pool: WorkerPool
    /// The instant at which certificates and receipts are judged, if not the present.
    let verifyAt: Date?
    let buckets: AdmissionBuckets
    let policy: PolicyKeeper
    let tally: Tally
    let failures: FailureLog
    let refreshes: RefreshQueue
    let apple: AppleClient?
    let log: Log
    let audit: AuditLog
    let isInEmergencyShadow: Bool

    /// `old` is this app before a reload, whose counts and limits go on.
    init(_ entry: Apps.Shared.Entry, in shared: Apps.Shared, succeeding old: App?, redis: RedisClient, pool: WorkerPool)
    {
        let settings = entry.settings
        let keyspace = Keyspace(prefix: shared.prefix, app: settings.name, environment: settings.environment)
        rules = Rules(settings)
        self.pool = pool
        log = shared.log
        let audit = AuditLog(log: shared.log, loop: pool.loop, app: settings.name)
        self.audit = audit
        verifyAt = shared.verifyAt
        isInEmergencyShadow = shared.isInEmergencyShadow

        challenges = ChallengeStore(redis: redis, keyspace: keyspace)
        reusableChallenges = ReusableChallenges(scope: rules.scope, keyring: shared.challengeKeyring)
        challengeLimiter = old?.challengeLimiter ?? SubjectLimiter()
        keys = KeyStore(redis: redis, keyspace: keyspace)
        publicKeys = shared.publicKeys
        counters = CounterStore(redis: redis, keyspace: keyspace)
        links = LinkStore(redis: redis, keyspace: keyspace)
        buckets = AdmissionBuckets(redis: redis, keyspace: keyspace)
        overbooking = old?.overbooking ?? OverbookingKeeper(buckets: buckets)
        tokens = shared.tokens
        func keeper(of policy: SharedValue<KnownPolicy>, action: String?) -> PolicyKeeper {
            let store = PolicyStore(redis: redis, keyspace: keyspace, action: action)
            return PolicyKeeper(policy, action: action, store: store, audit: audit, losses: shared.losses)
        }
        policy = keeper(of: entry.policy, action: nil)
        actions = zip(settings.actions, entry.actionPolicies).map {
            Action($0, policy: keeper(of: $1, action: $0.name))
        }
        tally = old?.tally ?? Tally(store: StatsStore(redis: redis, keyspace: keyspace))
        if let old, old.rules.settings.environment == settings.environment {
            failures = old.failures
        } else {
            failures = FailureLog(store: FailureStore(redis: redis, keyspace: keyspace), tally: tally)
        }
        refreshes = RefreshQueue(redis: redis, keyspace: keyspace)
        apple = settings.apple.map { AppleClient($0, over: shared.http, on: pool.loop) }
    }

    var allPolicies: [PolicyKeeper] {
        [policy] + actions.map(\.policy)
    }

    func action(named name: String) -> Action? {
        actions.first { $0.settings.name == name }
    }

    /// The message for a caller who names an action that the app does not have.
    func lacks(action name: String) -> String {
        let hint = suggestion(for: name, among: actions.map(\.settings.name))
        return "app \(quoted(rules.settings.name)) has no action named \(quoted(name))\(hint)"
    }

    func issueChallenge(for purpose: ChallengePurpose, to subject: Subject) -> StoreOperation<Challenge> {
        let lifetime =
            purpose == .attest ? rules.settings.attestChallengeLifetime : rules.settings.assertChallengeLifetime
        return challenges.issue(for: purpose, to: subject, lifetime: lifetime)
    }

    /// Nil if the proof has no challenge to spend.
    func spendChallenge(of proof: Proof, for purpose: ChallengePurpose) -> StoreOperation<Bool>? {
        proof.challenge.isEmpty ? nil : challenges.spend(proof.challenge, for: purpose, of: proof.subject)
    }
}

extension EnrolledKey {
    func checkUsable(as id: KeyID, by claimant: Subject) throws(Unverified) {
        guard !isRevoked else { throw .keyRevoked(id) }
        guard subject == claimant else { throw .subjectMismatch(id, claimedBy: claimant) }
        guard !isBlocked else { throw .subjectBlocked }
    }
}
