import AttestNetworking
import AttestStore
import AttestSupport

/// One app's estimate on one lane. It is fed from counts in Redis, because a challenge and its attestation may go
/// to different servers.
final class OverbookingKeeper {
    /// A lane that nobody has asked for this long stops reading the counts.
    private static let idleAfter = Duration.seconds(60)

    private let buckets: AdmissionBuckets
    private(set) var estimate = Overbooking()
    private var unsent = AdmissionBuckets.Counts()
    private var lastReading: (totals: AdmissionBuckets.Counts, at: Moment)?
    private var activeUntil = Moment.now

    init(buckets: AdmissionBuckets) {
        self.buckets = buckets
    }

    func noteDemand() {
        activeUntil = .now + Self.idleAfter
    }

    func countChallenge() {
        unsent.issued += 1
    }

    /// For a request that the budget has turned away.
    func countRefusal() {
        unsent.refused += 1
    }

    func countAttestation() {
        unsent.attested += 1
        noteDemand()
    }

    /// Sends this lane's counts, and learns everyone's. Without them, the estimate starts again from no overbooking.
    func exchangeCounts(budget: UInt32) async {
        let own = unsent
        unsent = AdmissionBuckets.Counts()
        guard Moment.now < activeUntil, let totals = try? await buckets.add(own) else {
            estimate = Overbooking()
            lastReading = nil
            return
        }
        let now = Moment.now
        defer { lastReading = (totals, now) }
        // Totals that have fallen were lost in Redis, and only give a new base.
        guard let last = lastReading, let increase = totals.increase(since: last.totals) else { return }
        estimate.observe(increase, over: (now - last.at).inSeconds, budget: Double(budget))
    }
}
