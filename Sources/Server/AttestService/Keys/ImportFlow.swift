import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// One `ImportKeys` call: check the rows on a worker, see who has each key, and write those that are free or the same
/// subject's.
final class ImportFlow {
    private struct Candidate {
        let position: Int
        var new: NewKey
    }

    /// The rows go in small steps, so that assertions get their turn at the workers and at Redis.
    private static let rowsInStep = 32

    private let app: App
    private let isDryRun: Bool
    private var outcome = ImportOutcome()
    /// The owners so far, so that a dry run also notices a key that is listed for two subjects.
    private var owners: [KeyID: Subject] = [:]

    init(in app: App, isDryRun: Bool) {
        self.app = app
        self.isDryRun = isDryRun
    }

    func run(on rows: [PortableKey], for call: CallLifetime) async throws(CallFailure) -> ImportOutcome {
        for start in stride(from: 0, to: rows.count, by: Self.rowsInStep) {
            let candidates = try await check(rows[start...].prefix(Self.rowsInStep), for: call)
            outcome.importedCount += try await usingRedis { () async throws(StoreUnavailable) in
                try await store(candidates)
            }
        }
        return outcome
    }

    private func check(_ rows: ArraySlice<PortableKey>, for call: CallLifetime) async throws(CallFailure) -> [Candidate]
    {
        let now = app.lane.clock.now
        let results = try? await app.lane.pool.run(.heavy, for: call) { [rules = app.rules] in
            rows.map { rules.checkForImport($0, at: now) }
        }
        guard let results else { throw .abandoned }
        var candidates: [Candidate] = []
        for (position, result) in zip(rows.indices, results) {
            switch result {
            case .success(let new): candidates.append(Candidate(position: position, new: new))
            case .failure(let problem): outcome.problems[position] = problem.detail
            }
        }
        return candidates
    }

    /// Returns how many were imported.
    private func store(_ candidates: [Candidate]) async throws(StoreUnavailable) -> Int {
        let free = withoutKeysOfOthers(candidates, stored: try await app.stores.keys.find(candidates.map(\.new.id)))
        if isDryRun { return free.count }
        let withReceipts = free.filter { $0.new.receipt != nil }
        try await RefreshFlow.scheduleFirstRefresh(of: withReceipts.map(\.new.id), in: app)
        let stored = try await app.stores.keys.adopt(free.map(\.new))
        for (candidate, record) in zip(free, stored) where candidate.new.key.isRevoked {
            // Only a key that was here can have tokens.
            if record?.subject == candidate.new.key.subject { try await app.endTokens(of: candidate.new.id) }
        }
        // Another subject may have enrolled one of the keys since the look-up.
        return withoutKeysOfOthers(free, stored: stored).count
    }

    private func withoutKeysOfOthers(_ candidates: [Candidate], stored: [EnrolledKey?]) -> [Candidate] {
        var kept: [Candidate] = []
        for (var candidate, record) in zip(candidates, stored) {
            candidate.new.isStored = record != nil
            let id = candidate.new.id
            let owner = record?.subject ?? owners[id] ?? candidate.new.key.subject
            owners[id] = owner
            if owner == candidate.new.key.subject {
                kept.append(candidate)
            } else {
                outcome.problems[candidate.position] = "key \(id) belongs to another subject"
            }
        }
        return kept
    }
}

private struct RowProblem: Error {
    let detail: String
}

extension AppRules {
    fileprivate func checkForImport(_ row: PortableKey, at now: Date) -> Result<NewKey, RowProblem> {
        do {
            return .success(try newKey(from: row, at: now))
        } catch let problem as RowProblem {
            return .failure(problem)
        } catch {
            return .failure(RowProblem(detail: (error as? Rejection)?.detail ?? "\(error)"))
        }
    }

    private func newKey(from row: PortableKey, at now: Date) throws -> NewKey {
        guard row.environment.isEmpty || row.environment == settings.environment.rawValue else {
            throw RowProblem(
                detail:
                    "environment: expected the app's, \(settings.environment.rawValue), saw \(quoted(row.environment))")
        }
        let publicKey = try PublicKey(anyForm: row.publicKey)
        if !row.keyID.isEmpty, case let claimed = try KeyID(base64: row.keyID), claimed != publicKey.id {
            throw RowProblem(detail: "key_id: expected \(publicKey.id), which is the public key's, saw \(claimed)")
        }
        var key = EnrolledKey(
            publicKey: publicKey, subject: try Subject(row.subject),
            attestedAt: try Self.past(row.attestedAt, "attested_at", at: now))
        key.counter = row.counter
        key.isRevoked = row.isRevoked
        key.lastUsedAt = try Self.past(row.lastUsedAt, "last_used_at", at: now)
        if key.attestedAt != nil, key.lastUsedAt == nil { key.importedAt = now }
        let receipt = row.receipt.isEmpty ? nil : try verifier.verifyAllButDates(Receipt(row.receipt), of: publicKey)
        if let risk = row.risk, try Self.past(risk.reportedAt, "risk.reported_at", at: now) == nil {
            throw RowProblem(detail: "risk.reported_at: expected the time of the metric, saw none")
        }
        key.risk = row.risk ?? receipt.flatMap(Risk.init)
        return NewKey(key, receipt: settings.keepsReceipts ? receipt : nil)
    }

    /// Programs write the year 1 or 1970 for "never". A time ahead is a wrong unit, and would outrank every true one.
    private static func past(_ date: Date?, _ field: String, at now: Date) throws(RowProblem) -> Date? {
        guard let date, date.timeIntervalSince1970 >= 1 else { return nil }
        let allowanceForTimeZones: TimeInterval = 86400
        guard date < now + allowanceForTimeZones else {
            throw RowProblem(detail: "\(field): expected a time in the past, saw \(date.rfc3339)")
        }
        return date
    }
}
