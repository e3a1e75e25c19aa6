import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

/// Passes what one lane's `Tally` has counted on to the history, and reads that of all servers.
///
/// A count is sent at most once. Through an outage, counts wait under their minute for up to an hour.
final class HistoryRecorder {
    private static let minutesOfUnsentCounts = 60

    private let store: HistoryStore
    private let clock: WallClock
    private var totalsAtLastFlush: [Outcome: UInt64] = [:]
    /// By minute, and then by action.
    private var unsent: [Int: [String: RequestCounts]] = [:]

    init(store: HistoryStore, clock: WallClock) {
        self.store = store
        self.clock = clock
    }

    func flush(_ totals: [Outcome: UInt64], under policies: AppPolicies, redisIsUp: Bool) async {
        let minute = Int(clock.now.timeIntervalSince1970 / 60)
        for (outcome, total) in totals where outcome.call.isRequest && total != totalsAtLastFlush[outcome] {
            let increase = total - totalsAtLastFlush[outcome, default: 0]
            let wouldDeny = policies.policy(ofAction: outcome.action).wouldDeny(outcome.reason)
            for series in Set(["", outcome.action]) {
                unsent[minute, default: [:]][series, default: RequestCounts()].add(
                    increase, of: outcome, wouldDeny: wouldDeny)
            }
        }
        totalsAtLastFlush = totals
        unsent = unsent.filter { $0.key > minute - Self.minutesOfUnsentCounts }
        guard redisIsUp else { return }
        let writes = unsent.map { minute, series in store.add(series, toMinute: minute) }
        unsent = [:]
        for write in writes { _ = await write.settled() }
    }

    func history(of action: String, over window: Duration) async throws(StoreUnavailable) -> RequestHistory {
        let fitsMinutes = window <= .seconds(HistoryStore.Resolution.minutes.keptSeconds)
        let resolution: HistoryStore.Resolution = fitsMinutes ? .minutes : .hours
        let stepSeconds = Double(resolution.rawValue)
        let current = Int(clock.now.timeIntervalSince1970 / stepSeconds)
        let first = current - Int((window.inSeconds / stepSeconds).rounded(.up))
        let counts = try await store.counts(of: action, at: resolution, steps: first...current)
        let points = counts.sorted { $0.key < $1.key }.map {
            (Date(timeIntervalSince1970: Double($0) * stepSeconds), $1)
        }
        return RequestHistory(step: .seconds(resolution.rawValue), points: points)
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
