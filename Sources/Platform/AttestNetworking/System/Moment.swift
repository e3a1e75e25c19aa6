import Glibc

/// A reading of the monotonic clock. It is one integer, so it costs less on every call than `ContinuousClock`.
package struct Moment: Comparable, Sendable {
    private static let secondsInACentury: Int64 = 3_155_760_000

    private let nanoseconds: Int64

    package static var now: Moment {
        Moment(nanoseconds: read(CLOCK_MONOTONIC))
    }

    /// The CPU time that the calling thread has used.
    package static var threadCPUTime: Duration {
        .nanoseconds(read(CLOCK_THREAD_CPUTIME_ID))
    }

    package static func < (left: Moment, right: Moment) -> Bool {
        left.nanoseconds < right.nanoseconds
    }

    /// A duration of more than a century counts as a century.
    package static func + (moment: Moment, duration: Duration) -> Moment {
        let (seconds, attoseconds) = duration.components
        return Moment(
            nanoseconds: moment.nanoseconds + min(seconds, secondsInACentury) * 1_000_000_000 + attoseconds
                / 1_000_000_000)
    }

    package static func - (later: Moment, earlier: Moment) -> Duration {
        .nanoseconds(later.nanoseconds - earlier.nanoseconds)
    }

    /// An evenly spread number from the reading's lowest digits. A random number would cost a system call.
    package var noise: Int64 {
        let goldenRatio: UInt64 = 0x9E37_79B9_7F4A_7C15
        return Int64((UInt64(nanoseconds) &* goldenRatio) >> 24)
    }

    func microseconds(since earlier: Moment) -> Int64 {
        (nanoseconds - earlier.nanoseconds) / 1000
    }

    private static func read(_ clock: clockid_t) -> Int64 {
        var time = timespec()
        clock_gettime(clock, &time)
        return Int64(time.tv_sec) * 1_000_000_000 + Int64(time.tv_nsec)
    }
}

/// Blocks the calling thread until `condition` holds, and returns false if `limit` passes first.
package func waitUntil<Failure>(within limit: Duration, _ condition: () throws(Failure) -> Bool) throws(Failure) -> Bool
{
    let deadline = Moment.now + limit
    while try !condition() {
        guard Moment.now < deadline else { return false }
        usleep(5000)
    }
    return true
}
