/// Counts of latencies under fixed bounds.
package struct LatencyHistogram: Sendable {
    /// The upper bounds, in microseconds.
    package static let bounds: [Int64] = [
        100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000,
    ]

    /// One for each bound, and a last one for all that is slower.
    package private(set) var counts = [UInt64](repeating: 0, count: bounds.count + 1)
    package private(set) var totalMicroseconds: Int64 = 0

    package init() {}

    package mutating func record(from start: Moment, to end: Moment) {
        let microseconds = end.microseconds(since: start)
        counts[Self.bounds.firstIndex { microseconds <= $0 } ?? Self.bounds.count] += 1
        totalMicroseconds += microseconds
    }

    package static func + (left: LatencyHistogram, right: LatencyHistogram) -> LatencyHistogram {
        var sum = left
        sum.counts = zip(left.counts, right.counts).map(+)
        sum.totalMicroseconds += right.totalMicroseconds
        return sum
    }
}
