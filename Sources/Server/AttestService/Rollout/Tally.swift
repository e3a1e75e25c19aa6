import AttestModel
import AttestNetworking
import AttestStore
import FoundationEssentials

/// The counts that only the metrics show.
package struct Activity: Sendable {
    package var admissions: [Admission: UInt64] = [:]
    package var tokenRefusals: [TokenRefusal: UInt64] = [:]
    /// By provider.
    package var vouchedTokens: [String: UInt64] = [:]
    package var refreshes: [RiskRefresher.Ending: UInt64] = [:]
    /// As of the last look at Redis. Nil where no refresher runs.
    package var refreshBacklog: Int?
    /// The failures that came too fast to be kept, or whose write failed.
    package var droppedFailures: UInt64 = 0
    /// The lines of `log_denials` that were dropped.
    package var unloggedDenials: UInt64 = 0
    /// These three are by quota. The first two are in its unit, and the last is in requests.
    package var charged: [String: UInt64] = [:]
    package var refunded: [String: UInt64] = [:]
    package var exceeded: [String: UInt64] = [:]

    package init() {}
}

/// One app's counts on one lane. Calls only add in memory; `flush` passes the counts on to the statistics
/// and the history in Redis.
///
/// A count is sent at most once, so an outage can lose some and never doubles any.
final class Tally {
    /// Through an outage, the counts by action and version are kept for this long, and the totals for a day.
    private static let minutesOfUnsentSplits = 10
    private static let minutesOfUnsentHistory = 60

    private let stats: StatsStore
    private let history: HistoryStore
    private let clock: WallClock
    private(set) var totals: [Outcome: UInt64] = [:]
    var activity = Activity()
    private var totalsAtLastFlush: [Outcome: UInt64] = [:]
    private var splitsSinceLastFlush = SplitCounts(limit: SplitCounts.limitInAWrite)
    private var unsentTotals: [Int: [String: UInt64]] = [:]
    private var unsentSplits: [Int: SplitCounts] = [:]
    /// By minute, and then by action. The empty action is the sum of all.
    private var unsentHistory: [Int: [String: RequestCounts]] = [:]

    init(stats: StatsStore, history: HistoryStore, clock: WallClock) {
        self.stats = stats
        self.history = history
        self.clock = clock
    }

    func count(_ outcome: Outcome, clientVersion: String = "") {
        totals[outcome, default: 0] += 1
        if outcome.action.isEmpty, outcome.provider.isEmpty, clientVersion.isEmpty { return }
        splitsSinceLastFlush.add(1, to: SplitOutcome(outcome: outcome, clientVersion: clientVersion))
    }

    /// While Redis is known to be down, counts wait under their minute.
    func flush(under policies: AppPolicies, redisIsUp: Bool) async {
        fileNewCounts(underMinute: currentMinute, judgedBy: policies)
        guard redisIsUp else { return }
        var writes = unsentTotals.map { minute, counts in stats.add(counts, toMinute: minute) }
        writes += unsentSplits.map { minute, splits in stats.add(split: splits.byStoredName, toMinute: minute) }
        writes += unsentHistory.map { minute, series in history.add(series, toMinute: minute) }
        unsentHistory = [:]
        unsentTotals = [:]
        unsentSplits = [:]
        for write in writes { _ = await write.settled() }
    }

    /// The sums over all servers, for the current minute and so many before it.
    func rows(overMinutes minutes: Int, isSplit: Bool, keepsVersions: Bool) async throws(StoreUnavailable)
        -> [OutcomeCount]
    {
        let span = currentMinute - minutes...currentMinute
        var splits = SplitCounts(limit: SplitCounts.limitInAnAnswer)
        // The splits are read first, so that they cannot have counts that the totals lack.
        if isSplit {
            var names = SplitNameReader(keepsVersions: keepsVersions)
            try await stats.forEachSplitCount(overMinutes: span) { name, count in
                if let split = names.read(name) { splits.add(count, to: split) }
            }
        }
        var unsplit = try await stats.totals(overMinutes: span)
        var rows: [OutcomeCount] = []
        for (split, count) in splits.rows {
            rows.append(split.row(count: count))
            let name = split.outcome.storedName
            unsplit[name] = (unsplit[name] ?? 0) - min(count, unsplit[name] ?? 0)
        }
        // What is left had no action and no version.
        for (name, count) in unsplit where count > 0 {
            guard let outcome = Outcome(storedName: name[...]) else { continue }
            rows.append(SplitOutcome(outcome: outcome, clientVersion: "").row(count: count))
        }
        return rows
    }

    private func fileNewCounts(underMinute minute: Int, judgedBy policies: AppPolicies) {
        for (outcome, total) in totals where total != totalsAtLastFlush[outcome] {
            let increase = total - totalsAtLastFlush[outcome, default: 0]
            unsentTotals[minute, default: [:]][outcome.storedName, default: 0] += increase
            guard outcome.call.isRequest else { continue }
            let wouldDeny = policies.policy(ofAction: outcome.action).wouldDeny(outcome.reason)
            for action in Set(["", outcome.action]) {
                unsentHistory[minute, default: [:]][action, default: RequestCounts()].add(
                    increase, of: outcome, wouldDeny: wouldDeny)
            }
        }
        totalsAtLastFlush = totals
        let empty = SplitCounts(limit: SplitCounts.limitInAWrite)
        for (split, count) in splitsSinceLastFlush.rows { unsentSplits[minute, default: empty].add(count, to: split) }
        splitsSinceLastFlush = empty
        unsentTotals = unsentTotals.filter { $0.key >= minute - StatsStore.keptMinutes }
        unsentSplits = unsentSplits.filter { $0.key >= minute - Self.minutesOfUnsentSplits }
        unsentHistory = unsentHistory.filter { $0.key > minute - Self.minutesOfUnsentHistory }
    }

    private var currentMinute: Int {
        Int(clock.now.timeIntervalSince1970 / 60)
    }
}

extension RequestCounts {
    fileprivate mutating func add(_ count: UInt64, of outcome: Outcome, wouldDeny isFailure: Bool) {
        requests += count
        if outcome.reason == .ok { verified += count }
        if isFailure { wouldDeny += count }
        if outcome.isDenied { denied += count }
    }
}
