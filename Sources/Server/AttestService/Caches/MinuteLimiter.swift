import AttestNetworking
import AttestSupport

/// A token bucket for each subject or key, in one lane's memory. It costs Redis nothing, and also holds while Redis is away.
///
/// Only buckets that are not full take memory, so its size follows the rate of calls and not the number of subjects.
final class MinuteLimiter {
    private static let period = Duration.seconds(60)
    private static let sweepInterval = Duration.seconds(1)

    /// When each bucket will be full again, by a seeded hash of its holder.
    private var fullAt: [Int: Moment] = [:]
    private var nextSweep = Moment.now

    var bucketCount: Int {
        fullAt.count
    }

    /// Takes a token and returns nil, or returns the wait for the next token. A rate of 0 is unlimited.
    func draw(for holder: some Hashable, perMinute: UInt32, at now: Moment = .now) -> Duration? {
        guard perMinute > 0 else { return nil }
        if now >= nextSweep {
            fullAt = fullAt.filter { $0.value > now }
            nextSweep = now + Self.sweepInterval
        }
        let key = holder.hashValue
        let fullAfterDraw = max(now, fullAt[key] ?? now) + Self.period / Int(perMinute)
        let wait = (fullAfterDraw - now) - Self.period
        guard wait <= .zero else { return wait }
        fullAt[key] = fullAfterDraw
        return nil
    }
}

/// The same for all lanes of a server. It is in parts that each have a lock, so that lanes seldom meet.
final class SharedMinuteLimiter: Sendable {
    private let parts = (0..<64).map { _ in Locked(MinuteLimiter()) }

    func draw(for holder: UInt64, perMinute: UInt32) -> Duration? {
        guard perMinute > 0 else { return nil }
        return parts[Int(holder % UInt64(parts.count))].withLock { $0.draw(for: holder, perMinute: perMinute) }
    }
}
