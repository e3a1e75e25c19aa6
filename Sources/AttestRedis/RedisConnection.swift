import AttestEncoding
import AttestNetworking
import AttestSystem

/// One pipelined connection. Replies are matched to commands by their order, so after any doubt it closes.
final class RedisConnection: SocketDelegate {
    private let socket: Socket
    private let timeout: Duration
    private let reader = ReplyReader()
    private var unanswered: [PendingReply] = []
    private var answered = 0
    private var alarm: Alarm?
    private var failure: RedisFailure?

    private(set) var latency = LatencyHistogram()
    let closed = Promise<RedisFailure>()
    /// Hears of each command that Redis refuses.
    var onRefusal: (RedisFailure) -> Void = { _ in }

    init(owning descriptor: Int32, on loop: EventLoop, timeout: Duration) {
        socket = Socket(owning: descriptor, on: loop, readsWhileBackedUp: true)
        self.timeout = timeout
        alarm = Alarm(on: loop) { self.checkOldestCommand() }
        socket.deliver(to: self)
    }

    var isOpen: Bool {
        failure == nil
    }

    func send(_ pending: PendingReply) {
        if let failure { return pending.complete(with: .failure(failure)) }
        pending.sentAt = .now
        unanswered.append(pending)
        if unanswered.count == answered + 1 { alarm?.ring(by: .now + timeout) }
        pending.command.write(withSource: pending.sendsScriptSource) { socket.write($0) }
    }

    func close(because cause: String) {
        socket.close(because: cause)
    }

    func socketReceived(_ bytes: UnsafeRawBufferPointer) {
        reader.feed(bytes)
        let now = Moment.now
        do {
            while failure == nil, let reply = try reader.next() { deliver(reply, at: now) }
        } catch {
            close(because: error.description)
        }
        unanswered.removeFirst(answered)
        answered = 0
    }

    func socketDrained() {}

    /// What was sent is never sent again, since it may have run.
    func socketClosed(because cause: String) {
        let failure = RedisFailure(cause)
        self.failure = failure
        let lost = unanswered[answered...]
        (unanswered, answered) = ([], 0)
        for pending in lost { pending.complete(with: .failure(failure)) }
        alarm = nil
        closed.fulfill(failure)
    }

    private func deliver(_ reply: RedisReply, at now: Moment) {
        guard answered < unanswered.count else {
            // Such as "max number of clients reached", which Redis says before it hangs up.
            let cause =
                if case .error(let message) = reply { escaped(message) } else { "a reply came without a command" }
            return close(because: cause)
        }
        let pending = unanswered[answered]
        answered += 1
        latency.record(from: pending.sentAt ?? now, to: now)
        guard case .error(let message) = reply else { return pending.complete(with: .success(reply)) }
        if message.hasPrefix("NOSCRIPT"), !pending.sendsScriptSource {
            // The script did not run, so this is its first time.
            pending.sendsScriptSource = true
            return send(pending)
        }
        let refusal = RedisFailure(escaped(message))
        onRefusal(refusal)
        pending.complete(with: .failure(refusal))
        // After a failover, the same name may lead to the new primary.
        if message.contains("READONLY") { close(because: "the server is a read-only replica") }
    }

    private func checkOldestCommand() {
        // If it is this process that was held up, the replies are already here.
        socket.readNow()
        guard let deadline = unanswered.first?.sentAt.map({ $0 + timeout }) else { return }
        if deadline <= .now { close(because: "no answer within \(timeout.text)") } else { alarm?.ring(by: deadline) }
    }
}
