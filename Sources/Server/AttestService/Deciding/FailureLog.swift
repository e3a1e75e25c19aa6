import AttestModel
import AttestNetworking
import AttestStore
import AttestVerifier
import FoundationEssentials

/// One app's failed proofs and denials on one lane. Calls only note them in memory; `flush` passes them on to Redis.
final class FailureLog {
    private struct Entry {
        let at: Date
        let call: CallKind
        let keyID: [UInt8]
        let verdict: Verdict
        let labels: RequestLabels
        var repeats: UInt32 = 1

        func isRepeat(of earlier: Entry) -> Bool {
            call == .evaluate && earlier.call == .evaluate && verdict.reason == earlier.verdict.reason
                && labels.action == earlier.labels.action
        }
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

    /// `proof` is nil where nothing shows that the subject has a key.
    func note(_ verdict: Verdict, of proof: Decider.FailedProof?, in scope: RequestScope) {
        guard let subject = scope.subject, Self.isWorthKeeping(verdict, of: proof, in: scope) else { return }
        let group = proof?.group ?? .strangers
        let last = unsent[group]?[subject]?.last
        guard last != nil || (unsent[group]?.count ?? 0) < Self.maxSubjects else {
            tally.activity.droppedFailures += 1
            return
        }
        let keyID = proof.map { $0.keyID.count <= Self.maxKeyIDLength ? $0.keyID : [] } ?? []
        var entry = Entry(at: clock.now, call: scope.call, keyID: keyID, verdict: verdict, labels: scope.labels)
        let lastWithKey = unsent[.keyHolders]?[subject]?.last?.at ?? .distantPast
        if let last, entry.isRepeat(of: last), lastWithKey < last.at {
            entry.repeats = last.repeats + (last.repeats < .max ? 1 : 0)
            unsent[group]?[subject]?.removeLast()
        } else if unsent[group]?[subject]?.count == FailureStore.keptForEachSubject {
            unsent[group]?[subject]?.removeFirst()
        }
        unsent[group, default: [:]][subject, default: []].append(entry)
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

    /// The latest of all these subjects, newest first.
    func recent(of subjects: [Subject]) async throws(StoreUnavailable) -> [PastFailure] {
        try await store.recent(of: subjects).compactMap { subject, stored in
            guard let reason = Reason(rawValue: UInt32(stored.reason)) else { return nil }
            let verdict = Verdict(
                reason: reason, allow: stored.wasAllowed, detail: stored.detail, retryAfter: stored.retryAfter)
            return PastFailure(
                of: subject, at: stored.at, call: stored.call, keyID: stored.keyID, verdict: verdict,
                labels: stored.labels, repeats: stored.repeats)
        }
    }

    func erase(of subject: Subject) async throws(StoreUnavailable) {
        for group in FailureStore.Group.allCases { unsent[group]?[subject] = nil }
        try await store.erase(of: subject)
    }

    /// An outage or an overload says nothing of a subject, unless it has met one of its assertions or enrolments.
    private static func isWorthKeeping(_ verdict: Verdict, of proof: Decider.FailedProof?, in scope: RequestScope)
        -> Bool
    {
        guard verdict.reason != .overloaded else { return false }
        // Without a proof, the app's quota has refused a request whose subject is only a claim.
        guard verdict.reason != .quotaExceeded else { return proof != nil }
        guard scope.call == .evaluate else { return proof != nil || !verdict.reason.isOutage }
        return !verdict.allow && verdict.advice != .retryLater
    }

    private static func stored(_ entry: Entry) -> StoredFailure {
        StoredFailure(
            at: entry.at, call: entry.call, reason: UInt8(entry.verdict.reason.rawValue),
            wasAllowed: entry.verdict.allow, retryAfter: entry.verdict.retryAfter,
            keyID: try? KeyID(base64: entry.keyID), detail: entry.verdict.detail, labels: entry.labels,
            repeats: entry.repeats)
    }
}
