package import AttestNetworking
package import AttestRedis
import AttestSupport
import Synchronization

/// Watches one era for the two signs that Redis may have forgotten a write, for all lanes of a server.
///
/// One sign is an answer from a process that is not among the era's primaries. The other is a count of the spending
/// script's runs that is lower than one that Redis has given before.
package final class EraWatch: Sendable {
    /// A connection whose process does not name itself counts only if it is older than this.
    package let trustsConnectionsBefore: Moment?
    /// When this server learned of the era.
    package let beganAt = Moment.now
    private let primaries: [UInt64: UInt64]
    private let runIDs: Set<UInt64>
    private let highestRuns = Locked([RunCount: Int64]())
    private let causeOfEnd = Atomic<UInt8>(0)

    package init(of era: Era, trustingConnectionsBefore moment: Moment?) {
        primaries = era.primaries
        runIDs = Set(era.primaries.values)
        trustsConnectionsBefore = moment
    }

    /// Nil while this server has no reason to doubt the era.
    package var end: Era.Cause? {
        Era.Cause(rawValue: causeOfEnd.load(ordering: .acquiring))
    }

    /// The first cause stays.
    package func end(because cause: Era.Cause) {
        _ = causeOfEnd.compareExchange(expected: 0, desired: cause.rawValue, ordering: .acquiringAndReleasing)
    }

    /// Why these are not the era's primaries, if they are not.
    package func difference(from peersOfPrimaries: [UInt64: [RedisPeer]]) -> Era.Cause? {
        guard Set(peersOfPrimaries.keys) == Set(primaries.keys) else { return .primaryChanged }
        return peersOfPrimaries.values.joined().lazy.compactMap(doubt).first
    }

    /// Ends the era unless the process that has taken a write belongs to it. Returns whether it does.
    @discardableResult
    package func check(_ peer: RedisPeer?) -> Bool {
        guard let cause = peer.flatMap(doubt) else { return true }
        end(because: cause)
        return false
    }

    /// Read this before sending a command, since only an answer that came earlier bounds that command's.
    func highest(_ count: RunCount) -> Int64 {
        highestRuns.withLock { $0[count] ?? 0 }
    }

    func note(_ runs: Int64, in count: RunCount, expectingAtLeast expected: Int64) {
        guard runs >= expected else { return end(because: .writeLost) }
        highestRuns.withLock { $0[count] = max(runs, $0[count] ?? 0) }
    }

    private func doubt(about peer: RedisPeer) -> Era.Cause? {
        if let runID = peer.runID { return runIDs.contains(runID) ? nil : .primaryChanged }
        guard let trustsConnectionsBefore, peer.connectedAt < trustsConnectionsBefore else { return .newConnection }
        return nil
    }
}

/// Where the spending script counts its runs. A script that is confined to one slot must count in that slot.
enum RunCount: Hashable {
    case overall
    case inSlot(Int)
}

extension StoreUnavailable {
    package static let eraInDoubt = StoreUnavailable("it may have forgotten a write, and no new era has begun")
}
