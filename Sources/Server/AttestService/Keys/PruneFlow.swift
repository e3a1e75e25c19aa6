import AttestModel
import AttestNetworking
import AttestRedis
import AttestStore
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// One `PruneKeys` call: one step of a scan, and the deletions among the keys that it finds.
struct PruneFlow {
    /// A shorter time is more likely a mistake in the unit than a wish to delete everything.
    private static let shortestAge = Duration.seconds(86400)
    private static let namesInStep = 1000

    private let request: PruneKeysRequest
    private let app: App
    private let position: ScanPosition?

    init(_ request: PruneKeysRequest, in app: App) throws(CallFailure) {
        let ages = [request.idleFor, request.receiptsOlderThan].compactMap { $0 }
        guard !ages.isEmpty, ages.allSatisfy({ $0 >= Self.shortestAge }) else {
            throw .invalidArgument("give idle_for, receipts_older_than or both, each of a day or more")
        }
        position = try scanPosition(in: request.pageToken, from: "PruneKeys")
        self.request = request
        self.app = app
    }

    func run() async throws(CallFailure) -> PrunedPage {
        guard let page = try await usingRedis(step) else {
            throw .aborted("Redis has restarted, failed over or moved slots; it is safe to start again")
        }
        return page
    }

    private func step() async throws(StoreUnavailable) -> PrunedPage? {
        guard case .found(let ids, let next) = try await app.stores.keys.scan(from: position, effort: Self.namesInStep)
        else {
            return nil
        }
        let now = app.lane.clock.now
        let idleSince = request.idleFor.map { now - $0.inSeconds } ?? .distantPast
        let enrolledBefore = request.receiptsOlderThan.map { now - $0.inSeconds } ?? .distantPast
        var idle: [EnrolledKey] = []
        var old: [EnrolledKey] = []
        let found = try await app.stores.keys.readableKeys(ids)
        if !request.isDryRun {
            try await app.stores.keys.startIdleness(of: found.filter(\.mayLackItsImportTime), at: now)
        }
        for key in found {
            if key.isPrunable(asIdleSince: idleSince) {
                idle.append(key)
            } else if key.attestedAt ?? .distantFuture < enrolledBefore {
                old.append(key)
            }
        }
        let keys =
            request.isDryRun
            ? idle.count : try await app.stores.keys.prune(idle, idleSince: idleSince, alsoFrom: app.stores.refreshes)
        let receipts = try await app.stores.keys.pruneReceipts(
            of: old, isDryRun: request.isDryRun, alsoFrom: app.stores.refreshes)
        return PrunedPage(deletedKeys: keys, deletedReceipts: receipts, nextToken: next?.token ?? "")
    }
}
