import AttestHTTP
import AttestModel
package import AttestNetworking
package import AttestStore
package import FoundationEssentials

/// What the lanes of a server have in common. A reload makes a new value, which shares the old one's state.
package struct ServerState: Sendable {
    struct Entry: Sendable {
        let settings: AppSettings
        let policy: SharedValue<KnownPolicy>
        /// In the order of `settings.actions`.
        let actionPolicies: [SharedValue<KnownPolicy>]

        /// The app and each of its actions keep the policy that `old` knows for them.
        init(_ settings: AppSettings, succeeding old: Entry?) {
            self.settings = settings
            let known = old?.policies ?? [:]
            policy = known[nil]?.shared ?? SharedValue(KnownPolicy(policy: settings.policy))
            actionPolicies = settings.actions.map {
                known[$0.name]?.shared ?? SharedValue(KnownPolicy(policy: $0.policy))
            }
        }

        /// By action, with nil for the app's own.
        var policies: [String?: (configured: Policy, shared: SharedValue<KnownPolicy>)] {
            var all: [String?: (configured: Policy, shared: SharedValue<KnownPolicy>)] = [
                nil: (settings.policy, policy)
            ]
            for (action, shared) in zip(settings.actions, actionPolicies) {
                all[action.name] = (action.policy, shared)
            }
            return all
        }
    }

    private(set) var entries: [Entry] = []
    /// This server denies only the revoked and the blocked, whatever the policies say.
    package var isInEmergencyShadow = false
    /// Nil for a server without `tokens`.
    package var tokens: TokenAuthority? {
        // An authority remembers the tokens that it has checked, so it stays unless its keys or issuer change.
        didSet { if tokens == oldValue { tokens = oldValue } }
    }
    /// Nil without `log_denials`.
    private(set) var denials: DenialLog?
    /// Nil unless Redis is the private one.
    package var dataFolder: String?
    let prefix: String
    let verifyAt: Date?
    let clock: WallClock
    let log: Log
    let losses: DataLossLog
    let http = HTTPClient()
    let era = SharedValue<KnownEra?>(nil)
    let publicKeys = PublicKeyCache()
    let tokenLimiter = MinuteLimiter(isForAllLanes: true)
    let revocations = Revocations()
    let issuerTokens = RecentCache<IssuerToken>(capacity: 98_000)
    /// By URL.
    private(set) var issuerKeys: [String: IssuerKeys] = [:]

    /// With `verifyAt`, certificates and receipts are judged at that instant.
    package init(
        _ settings: [AppSettings], prefix: String, verifyAt: Date?, clock: WallClock, log: Log, losses: DataLossLog
    ) {
        // Replayed traffic must not enrol keys that live traffic would then find. No app's name can hold an @.
        self.prefix = verifyAt == nil ? prefix : prefix + "@replay:"
        self.verifyAt = verifyAt
        self.clock = clock
        self.log = log
        self.losses = losses
        let first = replacingApps(with: settings)
        entries = first.entries
        issuerKeys = first.issuerKeys
    }

    package mutating func logDenials(_ isWanted: Bool) {
        denials = isWanted ? denials ?? DenialLog(in: log) : nil
    }

    /// An app that stays keeps the policy that is known for it.
    package func replacingApps(with settings: [AppSettings]) -> ServerState {
        let known = entriesByName
        var next = self
        next.entries = settings.map { Entry($0, succeeding: known[$0.name]) }
        next.issuerKeys = [:]
        for url in settings.flatMap(\.providers).compactMap(\.issuer?.keysURL) {
            next.issuerKeys["\(url)"] = issuerKeys["\(url)"] ?? IssuerKeys(at: url)
        }
        return next
    }

    /// Gives each app the policy from its configuration, unless an update has replaced that. It warns of an edit
    /// that therefore does nothing, since the operator may believe that it has turned enforcement off.
    package func applyConfiguredPolicies(after previous: ServerState) {
        let earlier = previous.entriesByName
        for entry in entries {
            let before = earlier[entry.settings.name]?.policies ?? [:]
            for (action, policy) in entry.policies {
                policy.shared.update { $0.adopt(policy.configured) }
                let applied = policy.shared.latest.policy
                let wasEdited = before[action].map { $0.configured != policy.configured } ?? false
                guard wasEdited, applied.version > 1 else { continue }
                let stored = applied.at(clock.now).settingsText
                log.warning(
                    "the changed policy group has no effect, because the stored policy overrides it: use attestd rollout set, or emergency_shadow",
                    ["app": entry.settings.name, "action": action ?? "", "stored": stored])
            }
        }
    }

    private var entriesByName: [String: Entry] {
        Dictionary(uniqueKeysWithValues: entries.map { ($0.settings.name, $0) })
    }
}
