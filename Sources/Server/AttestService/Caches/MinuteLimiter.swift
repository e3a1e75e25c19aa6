import AttestNetworking
import AttestSupport

/// A token bucket for each subject or key, in memory. It costs Redis nothing, and also holds while Redis is away.
///
/// Only buckets that are not full take memory, so its size follows the rate of calls and not the number of subjects.
struct MinuteLimiter: Sendable {
    private struct Part {
        /// When each bucket will be full again, by a seeded hash of its holder.
        var fullAt: [Int: Moment] = [:]
        var nextSweep = Moment.now
    }

    private static let period = Duration.seconds(60)
    private static let sweepInterval = Duration.seconds(1)

    private let parts: Striped<Part>

    init(isForAllLanes: Bool = false) {
        parts = Striped(partCount: isForAllLanes ? 64 : 1) { Part() }
    }

    var bucketCount: Int {
        parts.sum(of: \.fullAt.count)
    }

    /// Takes a token and returns nil, or returns the wait for the next token. A rate of 0 is unlimited.
    func draw(for holder: some Hashable, perMinute: UInt32, at instant: @autoclosure () -> Moment = .now) -> Duration? {
        guard perMinute > 0 else { return nil }
        let now = instant()
        let key = holder.hashValue
        return parts[UInt64(truncatingIfNeeded: key)].withLock { part in
            if now >= part.nextSweep {
                part.fullAt = part.fullAt.filter { $0.value > now }
                part.nextSweep = now + Self.sweepInterval
            }
            let fullAfterDraw = max(now, part.fullAt[key] ?? now) + Self.period / Int(perMinute)
            let wait = (fullAfterDraw - now) - Self.period
            guard wait <= .zero else { return wait }
            part.fullAt[key] = fullAfterDraw
            return nil
        }
    }
}
