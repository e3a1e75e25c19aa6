package import AttestCrypto
package import AttestNetworking
import Dispatch

/// Runs a loop's parsing and signature checks on Dispatch queues. A job gets all that it needs, so none waits on I/O.
///
/// Waking a thread costs as much as a signature. So the jobs of one turn go over together, and come back in batches.
/// A lone light job wakes nobody, since the loop's thread runs it on an idle worker's queue.
package final class WorkerPool {
    let loop: EventLoop
    package let signatures: SignatureChecker
    private let jobs: JobQueue
    private var staged: [JobQueue.Entry] = []

    /// Without `vector`, OpenSSL checks every signature.
    package init(workers count: Int, vector: VectorRoutine? = nil, serving loop: EventLoop) {
        self.loop = loop
        let checker = SignatureChecker(vector: vector)
        signatures = checker
        let workers = (0..<count).map { number in
            Worker(queue: DispatchQueue(label: "attestd.worker.\(number)"), loop: loop, checker: checker)
        }
        jobs = JobQueue(workers: workers, batchSize: checker.batchSize)
    }

    /// The jobs that wait for a worker.
    package var queueDepth: Int {
        staged.count + jobs.waitingCount
    }

    /// Since when the oldest job of this weight has waited for a worker.
    func oldestWaiting(_ weight: JobWeight) -> Moment? {
        jobs.oldest(weight)
    }

    func submit(_ job: any Job) {
        if staged.isEmpty { loop.atEndOfTurn(handOver) }
        staged.append(JobQueue.Entry(job: job, weight: job.weight))
    }

    func run<Value: Sendable>(
        _ weight: JobWeight, for call: CallLifetime, _ work: @escaping @Sendable () throws(Unverified) -> Value
    ) async throws(Unverified) -> Value {
        let outcome = Promise<Result<Value, Unverified>>()
        submit(ClosureJob(weight, for: call, then: outcome.fulfill, work: work))
        return try await outcome.value.get()
    }

    private func handOver() {
        if staged.count == 1, staged[0].weight == .light, let worker = jobs.workerForLoneJob {
            return worker.runOnThisThread(staged.removeLast().job)
        }
        for worker in jobs.post(staged) { worker.start(on: jobs) }
        staged.removeAll(keepingCapacity: true)
    }
}
