/// How many frames without a request's content a peer may still send: pings, settings, priorities, window updates,
/// resets, continuations and empty data. Each costs the server work and gains the peer nothing, so honest ones send few.
struct FrameAllowance {
    private static let burst = 10_000
    private static let forEachSweep = 1000

    /// A frame of a request may bring a reset, two window updates and a ping with it.
    private static let forEachWorkFrame = 4

    private var left = burst

    /// Counts one frame, and returns false if the allowance is used up.
    mutating func spend() -> Bool {
        left -= 1
        return left >= 0
    }

    mutating func earnByWork() {
        left = min(Self.burst, left + Self.forEachWorkFrame)
    }

    mutating func earnByTime() {
        left = min(Self.burst, left + Self.forEachSweep)
    }
}
