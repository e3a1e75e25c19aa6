import AttestModel
import AttestNetworking
import AttestStore
import AttestVerifier
import FoundationEssentials

/// One app's failed proofs on one lane. Calls only note them in memory; `flush` passes them on to Redis.
final class FailureLog {
    private struct Entry {
        let at: Date
        let call: CallKind
        let keyID: [UInt8]
        let verdict: Verdict
        let labels: RequestLabels
    }

    /// The subjects of each group that are noted between two flushes. It bounds the work that junk can give Redis.
    private static let maxSubjects = 500
    /// Longer text is no key identifier, and is not worth its memory.
    private static let maxKeyIDLength = 256

    private let store: FailureStore
    private var unsent: [FailureStore.Group: [Subject: [Entry]]] = [:]
    private let tally: Tally
    private let clock: WallClock

    init(store: FailureStore, tally: Tally, clock: WallClock) {
        self.clock = clock
        self.store = store
        self.tally = tally
    }

    func note(_ verdict: Verdict, of proof: Decider.FailedProof, in scope: RequestScope) {
        let group = proof.group
        let entryCount = unsent[group]?[proof.subject]?.count ?? 0
        let hasRoomForSubject = (unsent[group]?.count ?? 0) < Self.maxSubjects
        guard entryCount > 0 || hasRoomForSubject else {
            tally.activity.droppedFailures += 1
            return
        }
        if entryCount == FailureStore.keptForEachSubject { unsent[group]?[proof.subject]?.removeFirst() }
        let keyID = proof.keyID.count <= Self.maxKeyIDLength ? proof.keyID : []
        let entry = Entry(at: clock.now, call: scope.call, keyID: keyID, verdict: verdict, labels: scope.labels)
        unsent[group, default: [:]][proof.subject, default: []].append(entry)
    }

    /// While Redis is known to be down, failures wait.
    func flush(redisIsUp: Bool) async {
        guard redisIsUp else { return }
        for group in FailureStore.Group.allCases {
            let entries = unsent.removeValue(forKey: group) ?? [:]
            guard !entries.isEmpty else { continue }
            do {
                try await store.add(entries.mapValues { $0.map(Self.stored) }, among: group)
            } catch {
                tally.activity.droppedFailures += UInt64(entries.values.joined().count)
            }
        }
    }

    func recent(of subject: Subject) async throws(StoreUnavailable) -> [PastFailure] {
        try await store.recent(of: subject).compactMap { stored in
            guard let reason = Reason(rawValue: UInt32(stored.reason)) else { return nil }
            return PastFailure(
                at: stored.at, call: stored.call, keyID: stored.keyID,
                verdict: Verdict(
                    reason: reason, allow: stored.wasAllowed, detail: stored.detail, retryAfter: stored.retryAfter),
                labels: stored.labels)
        }
    }

    func erase(of subject: Subject) async throws(StoreUnavailable) {
        for group in FailureStore.Group.allCases { unsent[group]?[subject] = nil }
        try await store.erase(of: subject)
    }

    private static func stored(_ entry: Entry) -> StoredFailure {
        StoredFailure(
            at: entry.at, call: entry.call, reason: UInt8(entry.verdict.reason.rawValue),
            wasAllowed: entry.verdict.allow, retryAfter: entry.verdict.retryAfter,
            keyID: try? KeyID(base64: entry.keyID), detail: entry.verdict.detail, labels: entry.labels)
    }
}
