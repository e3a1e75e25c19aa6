package import AttestNetworking
package import AttestSystem
import CAttestHTTP
import Glibc

/// Serves HTTP/1.1 on the connections that it is given, all on one loop. A request that waits holds no thread.
package final class HTTPServer {
    /// A request's line and headers must fit in this, together with libmicrohttpd's notes on them and the head of the
    /// answer. It clears all of it after each request, which takes time. But nginx lets 32 KiB of a device's headers
    /// through, and those must get a verdict.
    private static let memoryForHeaders = 64 * 1024
    private static let sweepsInPeerTimeout = 10
    /// In a drain, a request that is already on its way over an idle connection has this long to arrive.
    private static let drainGrace = Duration.milliseconds(250)

    let loop: EventLoop
    let limits: ServerLimits
    /// The bytes of the bodies that are being received or judged.
    package let bufferedBytes: Budget
    /// A change of either applies to what comes afterwards.
    package var handler: any HTTPHandler
    package var tls: TLSContext?
    /// From a caller's last byte to its answer.
    package internal(set) var latency = LatencyHistogram()
    package internal(set) var responsesByStatus: [Int: UInt64] = [:]
    package internal(set) var droppedConnections: [DropCause: UInt64] = [:]

    private var daemon: OpaquePointer?
    private var watch: PollerWatch?
    /// By the descriptor that libmicrohttpd has.
    private var connections: [Int32: HTTPConnection] = [:]
    private var isRunDue = false
    private var sweeper: Alarm?
    private var drained: Promise<Void>?

    /// It lives until it has been drained.
    package init(handler: any HTTPHandler, on loop: EventLoop, limits: ServerLimits) {
        self.handler = handler
        self.loop = loop
        self.limits = limits
        bufferedBytes = Budget(limits.bufferedBytes)
        startDaemon()
        sweeper = Alarm(on: loop) { self.sweep() }
    }

    package var connectionCount: Int {
        connections.count
    }

    var isDraining: Bool {
        drained != nil
    }

    package func serve(owning descriptor: Int32) {
        guard let daemon else {
            close(descriptor)
            return
        }
        guard let connection = try? HTTPConnection(owning: descriptor, server: self),
            attest_http_add(daemon, connection.descriptor)
        else {
            droppedConnections[.overLimit, default: 0] += 1
            return
        }
        connections[connection.descriptor] = connection
        if connections.count > limits.connections { makeRoom() }
        sweeper?.ring(by: .now + limits.peerTimeout / Self.sweepsInPeerTimeout)
        runSoon()
    }

    /// Lets the requests in flight finish, and closes whatever is still open after `limit`.
    package func drain(within limit: Duration) async {
        let done = Promise<Void>()
        drained = done
        if !connections.isEmpty {
            sweeper?.ring(by: .now + Self.drainGrace)
            await loop.sleep(for: limit, orUntil: done)
        }
        for connection in connections.values { connection.abandon() }
        // This may have been woken from inside the daemon's last run.
        await loop.finishTurn()
        sweeper = nil
        watch.take()?.stop()
        daemon.take().map(MHD_stop_daemon)
    }

    /// The daemon runs once in a turn, for everything that has gathered.
    func runSoon() {
        guard !isRunDue else { return }
        isRunDue = true
        loop.atEndOfTurn { [self] in
            isRunDue = false
            guard let daemon, attest_http_run(daemon) else { return }
            loop.execute(runSoon)
        }
    }

    /// Closes the oldest connection that has not authenticated. If there is no other, that is the new one.
    private func makeRoom() {
        let open = connections.values.filter { !$0.isClosing }
        guard open.count > limits.connections else { return }
        open.filter { !$0.hasCaller }.min { $0.openedAt < $1.openedAt }?.drop(for: .overLimit)
    }

    private func sweep() {
        let now = Moment.now
        for connection in connections.values { connection.sweep(at: now) }
        guard !connections.isEmpty else { return }
        sweeper?.ring(by: now + limits.peerTimeout / Self.sweepsInPeerTimeout)
    }

    private func forget(_ connection: HTTPConnection) {
        connections[connection.descriptor] = nil
        if connections.isEmpty { drained?.fulfill(()) }
    }

    private static func connection(_ handle: OpaquePointer?, of owner: UnsafeMutableRawPointer?) -> HTTPConnection? {
        guard let owner else { return nil }
        return Unmanaged<HTTPServer>.fromOpaque(owner).takeUnretainedValue().connections[attest_http_descriptor(handle)]
    }

    private func startDaemon() {
        let onRequest: MHD_AccessHandlerCallback = { owner, handle, path, method, _, data, size, _ in
            guard let connection = HTTPServer.connection(handle, of: owner), let handle, let path, let method, let size
            else { return attest_http_go_on(false) }
            defer { size.pointee = 0 }
            let piece = UnsafeRawBufferPointer(start: data, count: size.pointee)
            return connection.advance(with: piece, method: method, path: path, on: handle)
        }
        let onCompleted: MHD_RequestCompletedCallback = { owner, handle, _, ending in
            HTTPServer.connection(handle, of: owner)?.endRequest(hasFailed: attest_http_has_failed(ending))
        }
        let onChange: MHD_NotifyConnectionCallback = { owner, handle, _, change in
            guard attest_http_is_closing(change), let connection = HTTPServer.connection(handle, of: owner) else {
                return
            }
            connection.server.forget(connection)
        }
        let owner = Unmanaged.passUnretained(self).toOpaque()
        daemon = attest_http_start_on_loop(onRequest, onCompleted, onChange, owner, Self.memoryForHeaders)
        precondition(daemon != nil, "out of file descriptors")
        watch = PollerWatch(attest_http_poller(daemon), on: loop, onEvents: runSoon)
    }
}
