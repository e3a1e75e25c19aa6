import AttestStore
import AttestSystem
import FoundationEssentials

/// One app's policy on one lane: it answers from memory, and keeps memory and Redis in step.
final class PolicyKeeper {
    /// Each failed attempt means that another update got through.
    private static let maxAttempts = 64

    private let app: String
    private let shared: SharedPolicy
    private let store: PolicyStore
    private let log: Log
    private var copy: Policy
    private var copiedAfterChanges = -1

    init(app: String, shared: SharedPolicy, store: PolicyStore, log: Log) {
        (self.app, self.shared, self.store, self.log) = (app, shared, store, log)
        copy = shared.latest
    }

    var current: Policy {
        let changes = shared.changeCount
        if changes != copiedAfterChanges { (copy, copiedAfterChanges) = (shared.latest, changes) }
        return copy.ramp == nil ? copy : copy.at(Date())
    }

    /// Adopts a newer policy from Redis, or writes ours back if Redis has lost it.
    func synchronize() async throws(StoreUnavailable) {
        // Taken before the read, so that an update in between does not look like a loss.
        let known = shared.latest
        let stored = try await store.read().value
        guard known.version > stored?.version ?? 1 else { return stored.map(shared.adopt) ?? () }
        // Otherwise an emptied Redis would put the next server to start on the configuration's enforcement.
        if try await store.replace(stored, with: known).value {
            log.error(
                "Redis had lost the policy, which was written back; it may have lost keys too",
                ["app": app, "version": "\(known.version)", "found": stored.map { "\($0.version)" } ?? "none"])
        }
    }

    func update(_ change: PolicyUpdate, by caller: Caller) async throws(CallFailure) -> Policy {
        for _ in 0..<Self.maxAttempts {
            let stored = try await store.read().settled().outcome.orUnavailable()
            stored.map(shared.adopt)
            let (old, now) = (shared.latest, Date())
            let new = try change.applied(to: old, at: now)
            let outcome = await store.replace(stored, with: new).settled().outcome
            if case .success(false) = outcome { continue }
            // A write whose answer was lost may still take effect, so it is audited too.
            let isCertain = (try? outcome.get()) == true
            log.audit(
                isCertain ? "policy updated" : "policy update of unknown outcome", call: "UpdatePolicy", app: app,
                by: caller,
                [
                    "version": "\(new.version)", "old": old.at(now).settingsText, "new": new.settingsText,
                    "note": change.note,
                ])
            _ = try outcome.orUnavailable()
            shared.adopt(new)
            return new
        }
        throw .aborted("the policy keeps changing; try again")
    }
}
