import AttestCrypto
import AttestNetworking
import Dispatch

/// A serial queue that takes jobs from the pool until none is left.
final class Worker: Sendable {
    /// After this many light jobs, a worker hands back its results, so that Redis and the clients work while it does.
    /// It then takes a heavy job if one waits. Each kind thus gets a fair share of the time, and neither can starve.
    private static let lightJobsInARow = 64

    private let queue: DispatchQueue
    private let loop: EventLoop
    private let checker: SignatureChecker

    init(queue: DispatchQueue, loop: EventLoop, checker: SignatureChecker) {
        self.queue = queue
        self.loop = loop
        self.checker = checker
    }

    func start(on jobs: JobQueue) {
        queue.async { self.work(on: jobs) }
    }

    /// For the loop, while this worker is idle. The loop's thread keeps its priority.
    func runOnThisThread(_ job: any Job) {
        queue.sync {
            var batch = JobBatch(for: checker)
            batch.begin(job)
            batch.complete()
        }
        job.finish()
    }

    private func work(on jobs: JobQueue) {
        // A loop that had to compete with its workers would leave calls unread, where it can neither see their wait
        // nor refuse them. This way the wait is in the queue. Dispatch may give the queue another thread each time.
        lowerPriorityOfThisThread()
        var batch = JobBatch(for: checker)
        var preferred = JobWeight.light
        while let entry = jobs.next(for: self, preferring: preferred) {
            switch entry.weight {
            case .light:
                handBack(runLightJobs(from: entry.job, in: &batch, takingMoreFrom: jobs))
                preferred = .heavy
            case .heavy:
                batch.begin(entry.job)
                batch.complete()
                jobs.heavyJobEnded()
                handBack([entry.job])
                preferred = .light
            }
        }
    }

    /// Takes only what is already waiting, so no signature is held back to fill a batch.
    private func runLightJobs(from first: any Job, in batch: inout JobBatch, takingMoreFrom jobs: JobQueue) -> [any Job]
    {
        var taken = [first]
        batch.begin(first)
        while taken.count < Self.lightJobsInARow {
            if batch.isFull { batch.complete() }
            guard let job = jobs.nextLight() else { break }
            taken.append(job)
            batch.begin(job)
        }
        batch.complete()
        return taken
    }

    private func handBack(_ finished: [any Job]) {
        loop.execute {
            for job in finished { job.finish() }
        }
    }
}
