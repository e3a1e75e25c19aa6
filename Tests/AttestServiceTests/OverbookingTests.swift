import AttestStore
import AttestTestSupport
import Glibc
import Testing

@testable import AttestService

/// Two minutes of admission in steps of 10 ms, with the real estimator and a bucket of the same shape as Redis's.
private struct AdmissionSimulation {
    static let budget = 10.0
    private static let step = 0.01
    private static let stepsBetweenExchanges = 50

    /// For each honest request: when it came, and whether it was admitted at that first try.
    private(set) var honestRequests: [(at: Double, isAdmitted: Bool)] = []
    private(set) var attestationTimes: [Double] = []
    private(set) var challengeCount = 0

    /// The two rates are requests a second at a time. `attestsAfter` is how many seconds an admitted device takes, and
    /// nil stands for an Apple that is down.
    init(
        junk: (Double) -> Double, honest: (Double) -> Double, limit: Double = 100,
        attestsAfter: ClosedRange<Double>? = 1...4, seed: UInt64
    ) {
        var random = SeededGenerator(seed: seed)
        var estimate = Overbooking()
        var counts = AdmissionBuckets.Counts()
        var level = 1.0
        // Requests come at random, with exponential gaps.
        var dueRequests = 0.0
        for tick in 0..<12_000 {
            let now = Double(tick) * Self.step
            let rate = Self.budget * estimate.factor(budget: Self.budget, atMost: limit)
            level = min(max(1, rate / 10), level + rate * Self.step)
            let (junkPerSecond, honestPerSecond) = (junk(now), honest(now))
            dueRequests += (junkPerSecond + honestPerSecond) * Self.step
            while dueRequests > 0 {
                dueRequests += log(1 - .random(in: 0..<1, using: &random))
                let isHonest = Double.random(in: 0..<junkPerSecond + honestPerSecond, using: &random) < honestPerSecond
                let isAdmitted = level >= 1
                if isHonest { honestRequests.append((now, isAdmitted)) }
                guard isAdmitted else {
                    counts.refused += 1
                    continue
                }
                level -= 1
                counts.issued += 1
                challengeCount += 1
                if isHonest, let attestsAfter {
                    attestationTimes.append(now + .random(in: attestsAfter, using: &random))
                }
            }
            guard tick > 0, tick % Self.stepsBetweenExchanges == 0 else { continue }
            let interval = Double(Self.stepsBetweenExchanges) * Self.step
            counts.attested = .init(attestationTimes.count { $0 > now - interval && $0 <= now })
            estimate.observe(counts, over: interval, budget: Self.budget)
            counts = AdmissionBuckets.Counts()
        }
    }

    func admittedShare(during seconds: Range<Double>) -> Double {
        let requests = honestRequests.filter { seconds.contains($0.at) }
        return Double(requests.count(where: \.isAdmitted)) / Double(requests.count)
    }

    /// The busiest ten seconds from `start` on, as a multiple of the budget.
    func peakAttestations(from start: Double = 0) -> Double {
        let counts = stride(from: start, through: 110, by: 1).map { second in
            attestationTimes.count { (second..<second + 10).contains($0) }
        }
        return Double(counts.max() ?? 0) / 10 / Self.budget
    }
}

private func steady(_ rate: Double) -> (Double) -> Double {
    { _ in rate }
}

/// docs/background/pacing.md gives the bounds that these tests hold. The budget is 10 a second.
@Suite struct OverbookingTests {
    private static let seeds: [UInt64] = [1, 2, 3, 4, 5]

    @Test(arguments: seeds) func junkAtTwentyTimesTheBudgetStopsStarvingHonestUsersWithinTenSeconds(seed: UInt64) {
        let plain = AdmissionSimulation(junk: steady(200), honest: steady(5), limit: 1, seed: seed)
        let overbooked = AdmissionSimulation(junk: steady(200), honest: steady(5), seed: seed)
        #expect(plain.admittedShare(during: 10..<120) < 0.1)
        #expect(overbooked.admittedShare(during: 10..<120) >= 0.99)
    }

    @Test(arguments: seeds) func junkInPulsesOfEightSecondsLetsMostHonestUsersIn(seed: UInt64) {
        let pulses = AdmissionSimulation(junk: { Int($0) % 16 < 8 ? 200 : 0 }, honest: steady(5), seed: seed)
        #expect(pulses.admittedShare(during: 0..<120) >= 0.78)
    }

    @Test(arguments: seeds) func aRushOfHonestUsersStaysNearTheBudget(seed: UInt64) {
        let rush = AdmissionSimulation(junk: steady(0), honest: steady(200), seed: seed)
        #expect((0.8...1.3).contains(rush.peakAttestations()))
    }

    /// Junk runs from the start until `junkEnd`, and the rush begins after 30 s.
    @Test(arguments: [
        (120.0, 40.0, 1.6), (120, 200, 2.0), (25, 40, 1.9), (25, 200, 1.8), (30, 40, 2.0), (30, 200, 5.2),
    ])
    func aRushAfterJunkOvershootsOnlyUntilItShows(junkEnd: Double, rush: Double, bound: Double) {
        for seed in Self.seeds {
            let run = AdmissionSimulation(junk: { $0 < junkEnd ? 200 : 0 }, honest: { $0 < 30 ? 5 : rush }, seed: seed)
            #expect(run.peakAttestations() <= bound)
            #expect(run.peakAttestations(from: 40) <= 1.4)
        }
    }

    @Test func whileAppleIsDownChallengesStopAtTheLimit() {
        let outage = AdmissionSimulation(junk: steady(0), honest: steady(500), limit: 20, attestsAfter: nil, seed: 1)
        let atTheLimit = 20 * AdmissionSimulation.budget * 120
        #expect((0.8 * atTheLimit...atTheLimit).contains(Double(outage.challengeCount)))
    }
}
