import AttestApple
import AttestRedis
import AttestStore
import AttestSystem
import AttestVerifier
import FoundationEssentials

/// One app's rules and stores, on one loop. Each of its flows has a file.
final class App {
    /// The part that workers share.
    final class Rules: Sendable {
        let settings: AppSettings
        let verifier: AppAttestVerifier

        init(_ settings: AppSettings) {
            self.settings = settings
            verifier = AppAttestVerifier(
                appID: settings.appID, environment: settings.environment, builds: settings.builds,
                receiptMaxAge: settings.receiptMaxAge, roots: settings.testRoots ?? .apple)
        }
    }

    let rules: Rules
    let challenges: ChallengeStore
    let keys: KeyStore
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

    init(
        _ settings: AppSettings, policy: SharedPolicy, _ shared: Apps.Shared, succeeding old: App?, redis: RedisClient,
        pool: WorkerPool
    ) {
        let keyspace = Keyspace(prefix: shared.prefix, app: settings.name, environment: settings.environment)
        rules = Rules(settings)
        challenges = ChallengeStore(redis: redis, keyspace: keyspace)
        keys = KeyStore(redis: redis, keyspace: keyspace)
        buckets = AdmissionBuckets(redis: redis, keyspace: keyspace)
        tally = old?.tally ?? Tally(store: StatsStore(redis: redis, keyspace: keyspace))
        self.policy = PolicyKeeper(
            app: settings.name, shared: policy, store: PolicyStore(redis: redis, keyspace: keyspace), log: shared.log)
        failures =
            (old?.rules.settings.environment == settings.environment ? old?.failures : nil)
            ?? FailureLog(store: FailureStore(redis: redis, keyspace: keyspace), tally: tally)
        refreshes = RefreshQueue(redis: redis, keyspace: keyspace)
        apple = settings.apple.map { AppleClient($0, over: shared.http, on: pool.loop) }
        self.pool = pool
        log = shared.log
        verifyAt = shared.verifyAt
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
    }
}
