import AttestModel
import AttestNetworking
import AttestStore
import FoundationEssentials

/// The newest policy that this server knows for one app. Its version never goes down.
struct KnownPolicy: Equatable, Sendable {
    private(set) var policy: Policy
    /// Until Redis has answered, `policy` is the configuration's, which a stored one may have replaced.
    var hasBeenRead = false

    /// Ignores an older policy. Two of one version can come only from a loss in Redis, and the later call then wins.
    mutating func adopt(_ candidate: Policy) {
        if candidate.version >= policy.version { policy = candidate }
    }
}

/// The policy of an app or of one of its actions, on one lane: it answers from memory, and keeps memory and Redis in step.
final class PolicyKeeper {
    /// Each failed attempt means that another update got through.
    private static let maxAttempts = 64

    private let shared: SharedValue<KnownPolicy>
    private var copy: SharedValue<KnownPolicy>.Copy
    let store: PolicyStore
    private let changes: PolicyChanges
    private let audit: AuditLog
    private let losses: DataLossLog
    private let clock: WallClock
    /// Nil for the app's own policy.
    let action: String?

    init(_ shared: SharedValue<KnownPolicy>, action: String?, store: PolicyStore, audit: AuditLog, on lane: LaneContext)
    {
        self.action = action
        self.shared = shared
        self.store = store
        self.audit = audit
        changes = PolicyChanges(redis: lane.redis, prefix: lane.server.prefix)
        losses = lane.server.losses
        clock = lane.clock
        copy = SharedValue.Copy(of: shared)
    }

    var hasBeenRead: Bool {
        copy.current().hasBeenRead
    }

    var current: Policy {
        let policy = copy.current().policy
        return policy.ramp == nil ? policy : policy.at(clock.now)
    }

    /// For `GetPolicy`, in which version 0 says that the stored policy has not been read.
    var asReported: Policy {
        var policy = current
        if !hasBeenRead { policy.version = 0 }
        return policy
    }

    /// Adopts a newer policy from Redis, or writes ours back if Redis has lost it.
    func synchronize() async throws(StoreUnavailable) {
        // Taken before the read, so that an update in between does not look like a loss.
        let known = shared.latest.policy
        let stored = try await read()
        guard known.version > stored?.version ?? 1 else { return }
        // Otherwise an emptied Redis would put the next server to start on the configuration's enforcement.
        if try await store.replace(stored, with: known).value {
            losses.report(
                "Redis had lost the policy, which was written back; it may have lost keys too",
                [
                    "app": audit.app, "action": action ?? "", "version": "\(known.version)",
                    "found": stored.map { "\($0.version)" } ?? "none",
                ])
        }
    }

    func update(_ change: PolicyUpdate, for call: CallContext) async throws(CallFailure) -> Policy {
        try await audit.checkIsWritable()
        for _ in 0..<Self.maxAttempts {
            let stored = try await usingRedis(read)
            let old = shared.latest.policy
            let now = clock.now
            let new = try change.applied(to: old, at: now)
            // If the announcements are on a shard that is down, other servers cannot read them either, and do without.
            _ = await changes.announce(store).settled()
            let outcome = await store.replace(stored, with: new).settled().outcome
            if case .success(false) = outcome { continue }
            let isCertain = outcome == .success(true)
            if isCertain { shared.update { $0.adopt(new) } }
            // A write whose answer was lost may still take effect, so it is audited too.
            await audit.record(
                isCertain ? "policy updated" : "policy update of unknown outcome",
                method: action == nil ? "UpdatePolicy" : "UpdateActionPolicy", of: call,
                [
                    "action": action ?? "", "version": "\(new.version)", "old": text(of: old.at(now)),
                    "new": text(of: new),
                    "note": change.note,
                ])
            _ = try outcome.orUnavailable()
            return new
        }
        throw .aborted("the policy keeps changing; try again")
    }

    /// Returns what Redis has, after adopting it.
    private func read() async throws(StoreUnavailable) -> Policy? {
        let stored = try await store.read().value
        var isFirstReading = false
        shared.update { known in
            if let stored { known.adopt(stored) }
            isFirstReading = !known.hasBeenRead
            known.hasBeenRead = true
        }
        if isFirstReading, let stored {
            audit.log.info(
                "applying the stored policy, not the configuration's",
                ["app": audit.app, "action": action ?? "", "policy": text(of: stored.at(clock.now))])
        }
        return stored
    }

    private func text(of policy: Policy) -> String {
        policy.settingsText(of: action == nil ? PolicyField.allCases : PolicyField.ofActions)
    }
}
