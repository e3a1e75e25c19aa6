import Glibc

package protocol SocketDelegate: AnyObject {
    /// The bytes are valid only during the call.
    func socketReceived(_ bytes: UnsafeRawBufferPointer)
    /// A backlog has gone out, so there is room to write again.
    func socketDrained()
    /// Called once, whichever side closed it. The socket then lets go of its delegate.
    func socketClosed(because cause: String)
}

/// A connected stream socket. What is written during a turn of the loop leaves in one system call at its end.
package final class Socket {
    /// A larger buffer is freed once it is empty, so that one burst does not cost memory for good.
    private static let maxKeptCapacity = 64 * 1024
    /// What a server reads from a connection in one turn, which bounds the work that the connection can make in it.
    private static let serversReadSize = 64 * 1024
    /// How long a socket that is ending waits for a peer that takes none of the last bytes.
    private static let patienceAtTheEnd = Duration.seconds(10)

    private let loop: EventLoop
    private var delegate: (any SocketDelegate)?
    private var watch: WatchedDescriptor?
    private var outbox: [UInt8] = []
    private var sent = 0
    private var totalSent = 0
    private var lastProgress = (totalTaken: 0, at: Moment.now)
    private var isFlushDue = false
    private var linger: Alarm?
    private let readsWhileBackedUp: Bool
    private let tls: TLSSession?
    /// True while the kernel has no room for what was written.
    package private(set) var isBackedUp = false
    /// The most that is read in one turn.
    package var readSize: Int
    /// While it is paused, nothing is read, so the peer has to wait.
    package var isPaused = false {
        didSet { if isPaused != oldValue { updateInterest() } }
    }

    /// A server passes false for `readsWhileBackedUp`, so that a peer that does not read cannot pile up answers.
    /// A client passes true, or each side could wait for the other.
    package init(owning descriptor: Int32, on loop: EventLoop, tls: TLSSession?, readsWhileBackedUp: Bool) {
        self.tls = tls
        self.loop = loop
        self.readsWhileBackedUp = readsWhileBackedUp
        readSize = readsWhileBackedUp ? loop.readBuffer.count : Self.serversReadSize
        enableOption(TCP_NODELAY, level: Int32(IPPROTO_TCP), on: descriptor)
        enableOption(SO_KEEPALIVE, level: SOL_SOCKET, on: descriptor)
        watch = WatchedDescriptor(owning: descriptor, on: loop, for: .readable) { self.handle($0) }
    }

    /// Call in the turn that made the socket. It keeps the delegate alive until it closes.
    package func deliver(to delegate: any SocketDelegate) {
        self.delegate = delegate
    }

    /// The bytes that are written and not yet sent.
    package var backlog: Int {
        outbox.count - sent + (tls?.unsealedCount ?? 0)
    }

    /// The DNS names and URIs in the peer's verified certificate.
    package var peerNames: [[UInt8]] {
        tls?.peerNames ?? []
    }

    private var isEnding: Bool {
        linger != nil
    }

    package func write(_ bytes: UnsafeRawBufferPointer) {
        guard watch != nil, !isEnding else { return }
        if let tls { tls.write(bytes) } else { outbox.append(contentsOf: bytes) }
        flushAtEndOfTurn()
    }

    /// Whether the peer has taken nothing for this long, while bytes were waiting for it. Ask again and again.
    package func hasStalled(for limit: Duration) -> Bool {
        let now = Moment.now
        let totalTaken = totalSent - unacknowledgedCount
        if totalTaken > lastProgress.totalTaken { lastProgress = (totalTaken, now) }
        return now - lastProgress.at >= limit
    }

    /// Sends what is left, and closes once the peer has it all. Closing sooner could reset the connection, and take
    /// unread answers with it.
    package func finish() {
        guard watch != nil, !isEnding else { return }
        if !isBackedUp { lastProgress.at = .now }
        linger = Alarm(on: loop) { self.closeUnlessPeerIsReading() }
        linger?.ring(by: .now + .seconds(1))
        flushAtEndOfTurn()
    }

    package func close(because cause: String) {
        linger = nil
        watch.take()?.close()
        delegate.take()?.socketClosed(because: cause)
    }

    /// Takes in what has arrived, without waiting for the next turn.
    package func readNow() {
        guard let watch else { return }
        let buffer = loop.readBuffer
        let count = recv(watch.descriptor, buffer.baseAddress, readSize, 0)
        if count > 0 {
            received(UnsafeRawBufferPointer(rebasing: buffer[..<count]))
        } else if count == 0 {
            close(because: "the peer closed the connection")
        } else if errno != EAGAIN, errno != EINTR {
            close(because: "\(SystemFailure(toDo: "read"))")
        }
    }

    /// The bytes that the kernel has, and the peer has not yet acknowledged.
    private var unacknowledgedCount: Int {
        var count: Int32 = 0
        if let watch { _ = ioctl(watch.descriptor, UInt(TIOCOUTQ), &count) }
        return Int(count)
    }

    private func closeUnlessPeerIsReading() {
        guard backlog + unacknowledgedCount > 0, !hasStalled(for: Self.patienceAtTheEnd) else {
            return close(because: "the connection was finished")
        }
        linger?.ring(by: .now + .seconds(1))
    }

    private func received(_ bytes: UnsafeRawBufferPointer) {
        guard let tls else {
            delegate?.socketReceived(bytes)
            return
        }
        do {
            try tls.open(bytes, using: loop.plainTextBuffer) { plain in
                delegate?.socketReceived(plain)
                return watch != nil
            }
            // The handshake may have something to send, or may have ended and so released the writes that waited.
            flushAtEndOfTurn()
        } catch {
            // The alert tells the peer why.
            tls.seal(into: &outbox, isLast: false)
            _ = sendOutbox()
            close(because: error.description)
        }
    }

    /// Sends as much as the kernel takes. Returns false if the connection is broken.
    private func sendOutbox() -> Bool {
        guard let watch, sent < outbox.count else { return true }
        let count = outbox[sent...].withUnsafeBytes {
            send(watch.descriptor, $0.baseAddress, $0.count, Int32(MSG_NOSIGNAL))
        }
        sent += max(0, count)
        totalSent += max(0, count)
        return count >= 0 || errno == EAGAIN || errno == EINTR
    }

    private func handle(_ readiness: Readiness) {
        if readiness.contains(.writable) { flush() }
        if !readiness.isDisjoint(with: [.readable, .broken]) { readNow() }
    }

    private func flushAtEndOfTurn() {
        guard !isFlushDue else { return }
        isFlushDue = true
        loop.atEndOfTurn {
            self.isFlushDue = false
            self.flush()
        }
    }

    private func flush() {
        guard let watch else { return }
        tls?.seal(into: &outbox, isLast: isEnding)
        let isIntact = sendOutbox()
        guard isIntact else { return close(because: "\(SystemFailure(toDo: "write"))") }
        guard sent == outbox.count else {
            if !isBackedUp { lastProgress = (totalSent - unacknowledgedCount, .now) }
            isBackedUp = true
            if sent > backlog {
                outbox.removeFirst(sent)
                sent = 0
            }
            updateInterest()
            return
        }
        outbox.removeAll(keepingCapacity: outbox.capacity <= Self.maxKeptCapacity)
        sent = 0
        isBackedUp = false
        updateInterest()
        if isEnding { shutdown(watch.descriptor, Int32(SHUT_WR)) } else { delegate?.socketDrained() }
    }

    private func updateInterest() {
        var interest: Readiness = isBackedUp ? .writable : []
        if !isPaused, readsWhileBackedUp || !isBackedUp { interest.insert(.readable) }
        watch?.interest = interest
    }
}
