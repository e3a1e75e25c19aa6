import AttestNetworking
import AttestSupport

/// One pipelined connection. Replies are matched to commands by their order, so after any doubt it closes.
final class RedisConnection: SocketDelegate {
    private let socket: Socket
    private let endpoint: Endpoint
    private let timeout: Duration
    private let reader = ReplyReader()
    private var unanswered: [PendingReply] = []
    private var answered = 0
    private var alarm: Alarm?
    private var failure: RedisFailure?
    private var barrier: ReplicaBarrier?

    let closed = Promise<RedisFailure>()
    /// The client that counts refusals and latencies. It is set once the handshake is over.
    var client: RedisClient?
    /// It is set once the server is known to be a primary.
    var peer: RedisPeer?

    init(_ socket: Socket, to endpoint: Endpoint, on loop: EventLoop, settings: RedisSettings) {
        self.socket = socket
        self.endpoint = endpoint
        timeout = settings.timeout
        alarm = Alarm(on: loop) { self.checkOldestCommand() }
        if settings.minReplicas > 0 {
            barrier = ReplicaBarrier(settings, on: loop, write: write) { self.client?.report($0, by: endpoint) }
        }
        socket.deliver(to: self)
    }

    var isOpen: Bool {
        failure == nil
    }

    func send(_ pending: PendingReply) {
        if let barrier, pending.command.isDurable { barrier.add(pending) } else { write(pending) }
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
        unanswered = []
        answered = 0
        alarm = nil
        barrier = nil
        client = nil
        for pending in lost { pending.complete(with: .failure(failure)) }
        closed.fulfill(failure)
    }

    private func write(_ pending: PendingReply) {
        if let failure { return pending.complete(with: .failure(failure)) }
        if pending.isAsking { write(PendingReply(command: RedisCommand("ASKING"))) }
        pending.sentAt = .now
        unanswered.append(pending)
        if unanswered.count == answered + 1 { alarm?.ring(by: .now + timeout) }
        pending.command.write(withSource: pending.sendsScriptSource) { socket.write($0) }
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
        pending.answeredBy = peer
        client?.latency.record(from: pending.sentAt ?? now, to: now)
        if case .error(let message) = reply { return refuse(pending, with: message) }
        if let barrier, pending.command.isDurable { return barrier.hold(reply, for: pending) }
        pending.complete(with: .success(reply))
    }

    private func refuse(_ pending: PendingReply, with message: String) {
        if message.hasPrefix("NOSCRIPT"), !pending.sendsScriptSource {
            // The script did not run, so this is its first time.
            pending.sendsScriptSource = true
            return send(pending)
        }
        let wasRedirected = client?.router?.follow(message, of: pending, by: endpoint) ?? false
        if wasRedirected { return }
        let isClusterUnexpected = message.hasPrefix("MOVED") && client?.settings.layout != .cluster
        let hint = isClusterUnexpected ? "; for a Cluster, set redis.cluster: true" : ""
        let refusal = RedisFailure(escaped(message) + hint, refusal: RedisFailure.Refusal(message: message))
        if !pending.mayBeRefused { client?.report(refusal, by: endpoint) }
        pending.complete(with: .failure(refusal))
        // After a failover, the same name may lead to the new primary.
        if message.contains("READONLY") { close(because: "the server is a read-only replica") }
    }

    private func checkOldestCommand() {
        // This process may be the one that was held up, in which case the replies have arrived and are unread.
        socket.readNow()
        guard let deadline = unanswered.first?.sentAt.map({ $0 + timeout }) else { return }
        if deadline <= .now { close(because: "no answer within \(timeout.text)") } else { alarm?.ring(by: deadline) }
    }
}
