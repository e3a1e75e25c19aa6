import AttestStore
import Glibc

/// How far past `admissions_per_second` challenges may be issued, judged by how many come back.
///
/// The budget protects Apple, and junk never reaches Apple. But a device takes seconds to attest, and until then an
/// honest request looks like junk. So the rate of challenges follows three rules, and is never below the budget:
///
/// - It grows by the room that attestations leave in the budget, and falls at once when they exceed it.
/// - A rate that has proved safe is remembered, so that junk in pulses need not prove itself each time.
/// - A sudden rise in demand is taken for honest until its attestations have had time to come.
///
/// The constants were chosen with the simulation in OverbookingTests.swift.
struct Overbooking {
    /// A rise in demand that is too new to be judged.
    private struct Surge {
        let demandBefore: Double
        var secondsLeft: Double
    }

    /// The rate may be this many times its recent average.
    private static let maxGrowth = 4.0
    private static let secondsToForget = 120.0
    /// Attestations beyond this many budgets are a rush, and not chance.
    private static let rushThreshold = 1.3
    private static let secondsToJudgeASurge = 2.5
    /// How many budgets of a surge are admitted while it is being judged.
    private static let sampleOfASurge = 2.0
    /// How many budgets can be admitted beyond the usual demand. It bounds the half second before a surge is noticed.
    private static let headroom = 8.0

    // All of these are for a second.
    private var issued = MovingAverage(overSeconds: 5)
    private var attested = MovingAverage(overSeconds: 1)
    private var usualDemand = MovingAverage(overSeconds: 2)
    private var latestDemand = 0.0
    private var provedSafe = 0.0
    private var surge: Surge?

    /// Takes what all servers have counted over the past `seconds`.
    mutating func observe(_ counts: AdmissionBuckets.Counts, over seconds: Double, budget: Double) {
        guard seconds > 0 else { return }
        issued.add(counts.issued, over: seconds)
        attested.add(counts.attested, over: seconds)
        judgeRate(after: seconds, budget: budget)
        judgeDemand(counts.issued + counts.refused, over: seconds, budget: budget)
    }

    func factor(budget: Double, atMost limit: Double) -> Double {
        guard budget > 0 else { return 1 }
        let safeRate = max(provedSafe, grownRate(budget: budget))
        return min(limit, max(1, min(safeRate, rateForDemand(budget: budget)) / budget))
    }

    private func grownRate(budget: Double) -> Double {
        issued.rate * min(Self.maxGrowth, budget / attested.rate)
    }

    private func rateForDemand(budget: Double) -> Double {
        guard let surge else { return 1.2 * usualDemand.rate + Self.headroom * budget }
        let newDemand = max(1, latestDemand - surge.demandBefore)
        let admittedShare = Self.sampleOfASurge * budget / newDemand
        return admittedShare * latestDemand
    }

    private mutating func judgeRate(after seconds: Double, budget: Double) {
        provedSafe *= exp(-seconds / Self.secondsToForget)
        if attested.rate > Self.rushThreshold * budget {
            provedSafe = 0
            issued.rate = min(issued.rate, max(budget, grownRate(budget: budget)))
        } else if attested.rate < budget {
            provedSafe = max(provedSafe, grownRate(budget: budget))
        }
    }

    private mutating func judgeDemand(_ requests: Int, over seconds: Double, budget: Double) {
        latestDemand = Double(requests) / seconds
        // Requests that come at random vary by the square root of their number.
        let chance = 3 * (usualDemand.rate / seconds).squareRoot()
        let hasJumped = latestDemand > usualDemand.rate + chance + budget
        if let current = surge {
            surge?.secondsLeft -= seconds
            if current.secondsLeft <= seconds { surge = nil }
        } else if hasJumped {
            surge = Surge(demandBefore: usualDemand.rate, secondsLeft: Self.secondsToJudgeASurge)
        }
        if hasJumped { usualDemand.rate = latestDemand } else { usualDemand.add(requests, over: seconds) }
    }
}

/// Events in a second, with older ones counting exponentially less.
private struct MovingAverage {
    let overSeconds: Double
    var rate = 0.0

    mutating func add(_ events: Int, over seconds: Double) {
        let weight = 1 - exp(-seconds / overSeconds)
        rate += weight * (Double(events) / seconds - rate)
    }
}
