import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

/// The era in which this server makes and checks challenges, and what it has seen of Redis in it.
final class KnownEra: Equatable, Sendable {
    let era: Era
    let watch: EraWatch

    init(_ era: Era, watch: EraWatch) {
        self.era = era
        self.watch = watch
    }

    /// For a server that has never reached the stored era. It is over from the start, so nothing is verified in it,
    /// but devices get challenges with which `fail_open` can serve them.
    convenience init(madeUpAt now: Date) {
        let era = Era(ending: [], because: .newConnection, primaries: [:], at: now)
        self.init(era, watch: EraWatch(of: era, trustingConnectionsBefore: nil))
        watch.end(because: .newConnection)
    }

    /// Why the stored era must end, going by what this server knows. Nil if it need not.
    func objection(to stored: Era?) -> Era.Cause? {
        guard let stored, stored.follows(era) else { return watch.end ?? .writeLost }
        return stored.beganAt == era.beganAt ? watch.end : nil
    }

    static func == (left: KnownEra, right: KnownEra) -> Bool {
        left === right
    }
}
