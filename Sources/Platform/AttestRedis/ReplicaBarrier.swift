import AttestNetworking
import AttestSupport

/// Holds back the replies to one connection's writes until enough replicas have them.
///
/// One WAIT covers a whole batch, and the next batch gathers meanwhile, so its cost does not grow with the load.
final class ReplicaBarrier {
    private let needed: Int
    /// Half of the connection's timeout, so that slow replicas do not look like a dead primary.
    private let timeout: Duration
    private let loop: EventLoop
    private let write: (PendingReply) -> Void
    private let report: (RedisFailure) -> Void
    private var nextBatch: [PendingReply] = []
    private var held: [(pending: PendingReply, reply: RedisReply)] = []
    private var isBusy = false

    init(
        _ settings: RedisSettings, on loop: EventLoop, write: @escaping (PendingReply) -> Void,
        report: @escaping (RedisFailure) -> Void
    ) {
        needed = settings.minReplicas
        timeout = max(.milliseconds(1), settings.timeout / 2)
        self.loop = loop
        self.write = write
        self.report = report
    }

    func add(_ pending: PendingReply) {
        nextBatch.append(pending)
        sendSoon()
    }

    func hold(_ reply: RedisReply, for pending: PendingReply) {
        held.append((pending, reply))
    }

    private func sendSoon() {
        guard !isBusy, !nextBatch.isEmpty else { return }
        isBusy = true
        loop.atEndOfTurn { [self] in
            let wait = PendingReply(
                command: RedisCommand("WAIT").adding(needed).adding(Int(timeout.wholeMilliseconds)))
            let batch = nextBatch
            nextBatch = []
            for pending in batch + [wait] { write(pending) }
            wait.whenSettled { self.release(after: wait) }
        }
    }

    private func release(after wait: PendingReply) {
        let failure = shortfall(in: wait)
        let replies = held
        held = []
        isBusy = false
        for (pending, reply) in replies { pending.complete(with: failure.map(Result.failure) ?? .success(reply)) }
        sendSoon()
    }

    /// WAIT gives a count even when it times out.
    private func shortfall(in wait: PendingReply) -> RedisFailure? {
        do {
            let count = try wait.reply().wholeNumber ?? 0
            guard count < needed else { return nil }
            let failure = RedisFailure(
                "\(count) of the \(needed) replicas needed had the write after \(timeout.text)",
                refusal: .replicasMissing)
            report(failure)
            return failure
        } catch {
            return error
        }
    }
}
