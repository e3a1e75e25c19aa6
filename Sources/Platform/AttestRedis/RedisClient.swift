package import AttestNetworking

/// A loop's way to Redis, be that one server, a Sentinel group or a Cluster. It works until it is closed.
package final class RedisClient {
    package private(set) var settings: RedisSettings
    package let loop: EventLoop
    let log: Log
    package internal(set) var latency = LatencyHistogram()
    package private(set) var refusals: [RedisFailure.Refusal: UInt64] = [:]
    /// It is called for each new connection to a primary.
    package var whenConnected: (() -> Void)?

    /// One of these two is set, until the client is closed.
    private var onlyNode: RedisNode?
    private(set) var router: Router?
    private var nextReport = Moment.now

    package init(_ settings: RedisSettings, on loop: EventLoop, log: Log) {
        self.settings = settings
        self.loop = loop
        self.log = log
        if settings.layout == .single {
            onlyNode = RedisNode(at: settings.endpoint, for: self)
        } else {
            router = Router(for: self)
        }
    }

    /// Whether there is a connection to every primary.
    package var isConnected: Bool {
        onlyNode?.isConnected ?? router?.isConnected ?? false
    }

    var primaries: [RedisNode] {
        onlyNode.map { [$0] } ?? router?.primaries ?? []
    }

    package func send(_ command: RedisCommand) -> PendingReply {
        let pending = PendingReply(command: command)
        if let onlyNode {
            onlyNode.send(pending)
        } else if let router {
            router.send(pending)
        } else {
            pending.complete(with: .failure(RedisFailure("the client was closed")))
        }
        return pending
    }

    /// Takes renewed certificates for the connections that it opens from now on.
    package func renew(_ tls: TLSContext) {
        settings.tls = tls
    }

    package func close() {
        whenConnected = nil
        onlyNode.take()?.close(because: "the client was closed")
        router.take()?.close()
    }

    /// A full Redis refuses every write, which must not become a log line for each call.
    func report(_ refusal: RedisFailure, by endpoint: Endpoint) {
        refusals[refusal.refusal ?? .other, default: 0] += 1
        guard nextReport <= .now else { return }
        nextReport = .now + .seconds(10)
        log.error("Redis refuses commands", ["redis": "\(endpoint)", "cause": "\(refusal)"])
    }
}

extension RedisNode {
    /// For a command without a key. Its refusal is not logged, since such commands are often denied on purpose.
    func ask(_ command: RedisCommand) -> PendingReply {
        let pending = PendingReply(command: command)
        pending.mayBeRefused = true
        send(pending)
        return pending
    }
}
