/// How many frames without a request's content a peer may still send: pings, settings, priorities, window updates,
/// resets, continuations and empty data. Each costs the server work and gains the peer nothing, so honest ones send few.
struct FrameAllowance {
    private static let burst = 10_000
    private static let forEachSweep = 1000

    private var left = burst

    /// False once it is used up.
    mutating func spend() -> Bool {
        left -= 1
        return left >= 0
    }

    /// A request or a piece of data may bring a reset, window updates and a ping with it.
    mutating func earnByWork() {
        left = min(Self.burst, left + 4)
    }

    mutating func earnByTime() {
        left = min(Self.burst, left + Self.forEachSweep)
    }
}
