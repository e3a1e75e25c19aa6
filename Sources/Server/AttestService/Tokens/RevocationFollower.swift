import AttestNetworking
import AttestStore
import FoundationEssentials

/// Keeps the server's `Revocations` in step with the log in Redis, from one lane.
struct RevocationFollower {
    /// Calls get their turn at the loop between the steps.
    private static let entriesInStep = 2000

    let log: RevocationLog
    let known: Revocations
    let clock: WallClock
    let serverLog: Log

    func synchronize() async throws(StoreUnavailable) {
        while try await readStep() {}
        known.markAsRead()
    }

    /// Returns whether there may be more.
    private func readStep() async throws(StoreUnavailable) -> Bool {
        guard let position = known.position else { return try await readFirstStep(after: nil) }
        let entries = try await log.entries(from: position, atMost: Self.entriesInStep).value
        guard entries.first?.position == position else { return try await readFirstStep(after: position) }
        append(entries.dropFirst(), after: position)
        return entries.count == Self.entriesInStep
    }

    /// For a server that is starting, or whose last entry is gone because the log was trimmed or Redis lost it. Entries
    /// can be applied twice without harm, since their order is kept.
    private func readFirstStep(after position: String?) async throws(StoreUnavailable) -> Bool {
        let (entries, lacksOlder) = try await log.start(atMost: Self.entriesInStep)
        if lacksOlder { known.noteEntriesLost(upTo: Int((entries.first?.at ?? clock.now).timeIntervalSince1970)) }
        if lacksOlder, entries.isEmpty {
            // An entry about nobody dates the loss, so that servers which start later trust the tokens since then.
            try? await log.add(holder: 0, isRevoked: false)
        }
        append(entries[...], after: position)
        return entries.count == Self.entriesInStep
    }

    private func append(_ entries: ArraySlice<RevocationLog.Entry>, after position: String?) {
        if let unreadable = entries.last(where: { $0.holder == nil }) {
            serverLog.error(
                "a revocation cannot be read, so older tokens are checked in Redis", ["entry": unreadable.position])
        }
        known.append(entries, after: position)
    }
}
