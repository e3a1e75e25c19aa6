import AttestGRPC
import AttestNetworking

/// What some timed calls came to.
struct Timings: Sendable {
    var latencies: [Duration] = []
    /// Of the calls that the server refused for want of room.
    var shedLatencies: [Duration] = []
    var elapsed = Duration.zero

    mutating func add(_ other: Timings) {
        latencies += other.latencies
        shedLatencies += other.shedLatencies
        elapsed += other.elapsed
    }
}

/// Makes prepared calls, and times them. It starts no task for a call, since it shares the machine with the server.
struct LoadDriver {
    let loop: EventLoop
    let channels: [GRPCChannel]
    /// With this, the calls are questions for the HTTP front.
    var http: HTTPLoad?

    /// Keeps so many calls in flight.
    func closedLoop(_ calls: [PreparedCall], concurrency: Int) async throws -> Timings {
        let run = Run(calls, lineCount: concurrency, driver: self) { _ in .now }
        for index in calls.indices { run.release(index) }
        return try await run.timings()
    }

    /// Starts each call at its time, whatever has become of the others. Latency counts from that time, so a server
    /// that stalls cannot hide it by holding up the client.
    func openLoop(_ calls: [PreparedCall], rate: Int) async throws -> Timings {
        let start = Moment.now
        func due(_ index: Int) -> Moment {
            start + .nanoseconds(index * 1_000_000_000 / rate)
        }
        let run = Run(calls, lineCount: .max, driver: self, startTime: due)
        var now = start
        // Waking for each call would take a tenth of a small machine from the server.
        let shortestSleep = Duration.milliseconds(rate > 5000 ? 2 : 0)
        for index in calls.indices where !run.hasFailed {
            if due(index) > now {
                now = .now
                if due(index) > now { await loop.sleep(for: max(due(index) - now, shortestSleep)) }
            }
            run.release(index)
            // A client that has fallen behind must still read its answers.
            if index % 256 == 255 { await loop.finishTurn() }
        }
        var timings = try await run.timings()
        timings.elapsed = max(timings.elapsed, due(calls.count) - start)
        return timings
    }

    /// Runs `body` while `call` is made over and over on a connection of its own, 128 at a time.
    func flooding(with call: PreparedCall, on channel: GRPCChannel, _ body: @escaping () async throws -> Timings)
        async throws -> Timings
    {
        var timings = Timings()
        var isOver = false
        let floodingTasks = 128
        try await loop.concurrently(floodingTasks + 1) { task in
            guard task == floodingTasks else {
                while !isOver {
                    let ending = Promise<PreparedCall.Ending>()
                    call.start(on: channel, completion: ending.fulfill)
                    if case .wrong(let failure) = await ending.value { throw failure }
                }
                return
            }
            defer { isOver = true }
            timings = try await body()
        }
        return timings
    }

    fileprivate func start(_ call: PreparedCall, inLine line: Int, completion: @escaping (PreparedCall.Ending) -> Void)
    {
        if let http { return http.ask(call.request, completion: completion) }
        call.start(on: channels[line % channels.count], completion: completion)
    }
}

/// One list of calls on its way. A call starts once it has been released and the one before it in its line has ended.
private final class Run {
    private let calls: [PreparedCall]
    private let lineCount: Int
    private let driver: LoadDriver
    private let startTime: (Int) -> Moment
    private let beganAt = Moment.now
    /// For each line that has a call in flight, the calls that wait behind it.
    private var lines: [Int: ArraySlice<Int>] = [:]
    private var allEnded: Promise<Void>?
    private var recorded = Timings()
    private var failure: (any Error)?

    /// The calls' own lines are merged into `lineCount`. A call's latency counts from what `startTime` gives for it.
    init(_ calls: [PreparedCall], lineCount: Int, driver: LoadDriver, startTime: @escaping (Int) -> Moment) {
        self.calls = calls
        self.lineCount = lineCount
        self.driver = driver
        self.startTime = startTime
    }

    var hasFailed: Bool {
        failure != nil
    }

    func release(_ index: Int) {
        let line = calls[index].line % lineCount
        if lines[line]?.append(index) != nil { return }
        lines[line] = []
        start(index, inLine: line)
    }

    /// Waits for the calls that have been released.
    func timings() async throws -> Timings {
        allEnded = lines.isEmpty ? nil : Promise()
        await allEnded?.value
        if let failure { throw failure }
        recorded.elapsed = .now - beganAt
        return recorded
    }

    private func start(_ index: Int, inLine line: Int) {
        let startedAt = startTime(index)
        driver.start(calls[index], inLine: line) { [self] ending in
            switch ending {
            case .answered: recorded.latencies.append(.now - startedAt)
            case .shed: recorded.shedLatencies.append(.now - startedAt)
            case .wrong(let cause): failure = failure ?? cause
            }
            if !hasFailed, let next = lines[line]?.popFirst() { return start(next, inLine: line) }
            lines[line] = nil
            if lines.isEmpty { allEnded?.fulfill(()) }
        }
    }
}
