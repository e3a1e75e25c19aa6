package import AttestNetworking
import Dispatch

/// Runs a loop's parsing and signature checks on Dispatch queues. A job gets all that it needs, so none waits on I/O.
///
/// Waking a thread costs as much as a signature. So the jobs of one turn go over together, and come back in batches.
package final class WorkerPool {
    private let loop: EventLoop
    private let board: JobBoard
    private var staged: [Job] = []

    package init(workers: Int, serving loop: EventLoop) {
        self.loop = loop
        board = JobBoard(
            workers: (0..<workers).map { Worker(queue: DispatchQueue(label: "attestd.worker.\($0)"), loop: loop) })
    }

    /// Throws `abandoned` without running `work` if the call is over by its turn, and also if it is over afterwards,
    /// so that nothing is spent for a caller who has gone.
    func run<Value: Sendable>(
        _ weight: Job.Weight, for call: CallLifetime, _ work: @escaping @Sendable () throws(Unverified) -> Value
    ) async throws(Unverified) -> Value {
        var result: Result<Value, Unverified>?
        await withUnsafeContinuation { continuation in
            if staged.isEmpty { loop.atEndOfTurn(handOver) }
            staged.append(Job(weight: weight, call: call, waiter: continuation) { result = Result(catching: work) })
        }
        guard let result, !call.isOver else { throw .abandoned }
        return try result.get()
    }

    private func handOver() {
        for worker in board.post(staged) { worker.start(on: board) }
        staged.removeAll(keepingCapacity: true)
    }
}
