import AttestNetworking
import AttestSupport

/// The jobs that wait for a worker, and the workers that wait for a job.
final class JobQueue: Sendable {
    /// The weight is kept beside the job, so that the queue touches no memory that another core has just written.
    struct Entry: Sendable {
        let job: any Job
        let weight: JobWeight
    }

    private struct State {
        var light = Queue()
        var heavy = Queue()
        var idle: [Worker]
        var busyWithHeavyJobs = 0

        mutating func next(preferring weight: JobWeight) -> Entry? {
            switch weight {
            case .light: light.next() ?? heavy.next()
            case .heavy: heavy.next() ?? light.next()
            }
        }
    }

    /// First in, first out, as two stacks. New entries go on one, which is turned over when the other runs out.
    private struct Queue {
        private var newest: [(entry: Entry, since: Moment)] = []
        private var oldestLast: [(entry: Entry, since: Moment)] = []

        var count: Int {
            newest.count + oldestLast.count
        }

        var oldest: Moment? {
            oldestLast.last?.since ?? newest.first?.since
        }

        mutating func append(_ entry: Entry, at now: Moment) {
            newest.append((entry, now))
        }

        mutating func next() -> Entry? {
            if oldestLast.isEmpty {
                newest.reverse()
                swap(&newest, &oldestLast)
            }
            return oldestLast.popLast()?.entry
        }
    }

    private let state: Locked<State>
    private let workerCount: Int
    private let batchSize: Int

    /// `batchSize` is how many light jobs it takes to make a further worker worth waking.
    init(workers: [Worker], batchSize: Int) {
        state = Locked(State(idle: workers))
        workerCount = workers.count
        self.batchSize = batchSize
    }

    var waitingCount: Int {
        state.withLock { $0.light.count + $0.heavy.count }
    }

    /// An idle worker, unless others have light jobs. It stays idle until the loop next posts jobs.
    var workerForLoneJob: Worker? {
        state.withLock { state in
            state.light.count == 0 && workersOnLightJobs(in: state) == 0 ? state.idle.last : nil
        }
    }

    /// When the oldest waiting job of this weight was posted.
    func oldest(_ weight: JobWeight) -> Moment? {
        state.withLock { weight == .light ? $0.light.oldest : $0.heavy.oldest }
    }

    /// Returns the workers that must be started for these jobs.
    func post(_ entries: [Entry]) -> [Worker] {
        let now = Moment.now
        return state.withLock { state in
            for entry in entries {
                if entry.weight == .light {
                    state.light.append(entry, at: now)
                } else {
                    state.heavy.append(entry, at: now)
                }
            }
            let newHeavyJobs = entries.count { $0.weight == .heavy }
            let needed = min(newHeavyJobs + workersToWakeForLightJobs(in: state), state.idle.count)
            let woken = Array(state.idle.suffix(needed))
            state.idle.removeLast(needed)
            return woken
        }
    }

    /// Without a job, the worker counts as idle from here on. After a heavy job, it must call `heavyJobEnded`.
    func next(for worker: Worker, preferring weight: JobWeight) -> Entry? {
        state.withLock { state in
            let entry = state.next(preferring: weight)
            if entry == nil { state.idle.append(worker) }
            if entry?.weight == .heavy { state.busyWithHeavyJobs += 1 }
            return entry
        }
    }

    /// For a worker that is filling a batch, and so does not become idle.
    func nextLight() -> (any Job)? {
        state.withLock { $0.light.next()?.job }
    }

    func heavyJobEnded() {
        state.withLock { $0.busyWithHeavyJobs -= 1 }
    }

    /// One worker for each full batch, since a few jobs that are scattered over many workers fill none. A part of a
    /// batch gets a worker only if none is on light jobs, since such a one will soon come for it.
    private func workersToWakeForLightJobs(in state: State) -> Int {
        let fullBatches = state.light.count / batchSize
        if fullBatches > 0 { return fullBatches }
        return state.light.count > 0 && workersOnLightJobs(in: state) == 0 ? 1 : 0
    }

    private func workersOnLightJobs(in state: State) -> Int {
        workerCount - state.idle.count - state.busyWithHeavyJobs
    }
}
