import AttestSupport
import Dispatch
import Glibc

/// Writes a log's lines on a thread of its own, in order, so that a reader who stalls holds up nobody else.
///
/// Ordinary lines are dropped and counted once the backlog is full. An audit line is never dropped: it waits until
/// the descriptor takes it, and callers start no audited change while the writer is behind.
package final class LogWriter: Sendable {
    package struct Progress: Sendable {
        package var acceptedLines: UInt64 = 0
        package var writtenLines: UInt64 = 0
        package var droppedLines: UInt64 = 0
        /// When the writer began the line that it has not yet finished. Nil while it has nothing to write.
        package var writingSince: Moment?
    }

    private struct State {
        var progress = Progress()
        var backlog: [[UInt8]] = []
        var backlogBytes = 0
    }

    /// Some thousands of lines, which covers a restart of a log collector.
    private static let maxBacklogBytes = 1 << 20
    /// A pipe holds 64 KiB.
    private static let mostUnreadBytes = 40 * 1024
    private static let microsecondsBetweenAttempts: UInt32 = 100_000

    private let descriptor: Int32
    private let queue = DispatchQueue(label: "attestd.log")
    private let state = Locked(State())

    package init(to descriptor: Int32) {
        self.descriptor = descriptor
    }

    package var progress: Progress {
        state.withLock { $0.progress }
    }

    /// False once so much is unread that further lines might fill a pipe or a socket.
    package var isReaderKeepingUp: Bool {
        state.withLock { $0.backlogBytes } + bytesInKernel < Self.mostUnreadBytes
    }

    /// Blocks until all lines so far are written, and returns false if `limit` passes first.
    @discardableResult
    package func flush(within limit: Duration) -> Bool {
        let target = progress.acceptedLines
        return waitUntil(within: limit) { progress.writtenLines >= target }
    }

    func add(_ line: String, mayDrop: Bool) {
        let bytes = Array((line + "\n").utf8)
        state.withLock { state in
            if mayDrop, state.backlogBytes + bytes.count > Self.maxBacklogBytes {
                state.progress.droppedLines += 1
                return
            }
            state.backlog.append(bytes)
            state.backlogBytes += bytes.count
            state.progress.acceptedLines += 1
            if state.progress.writingSince == nil {
                state.progress.writingSince = .now
                queue.async { self.writeBacklog() }
            }
        }
    }

    /// It is 0 for a file, which has no reader to wait for.
    private var bytesInKernel: Int {
        var status = stat()
        var count: Int32 = 0
        fstat(descriptor, &status)
        let isPipe = status.st_mode & S_IFMT == S_IFIFO
        _ = ioctl(descriptor, UInt(isPipe ? FIONREAD : TIOCOUTQ), &count)
        return Int(count)
    }

    private func writeBacklog() {
        while let lines = takeBacklog() {
            for line in lines {
                writeWhole(line)
                state.withLock { state in
                    state.backlogBytes -= line.count
                    state.progress.writtenLines += 1
                    state.progress.writingSince = .now
                }
            }
        }
    }

    /// Returns nil when there is nothing left, and the writer then counts as idle.
    private func takeBacklog() -> [[UInt8]]? {
        state.withLock { state in
            guard !state.backlog.isEmpty else {
                state.progress.writingSince = nil
                return nil
            }
            defer { state.backlog = [] }
            return state.backlog
        }
    }

    /// A failed write is tried again for as long as it takes, since a full disk may get room.
    private func writeWhole(_ line: [UInt8]) {
        var rest = line[...]
        while !rest.isEmpty {
            let written = rest.withUnsafeBytes { write(descriptor, $0.baseAddress, $0.count) }
            if written > 0 {
                rest.removeFirst(written)
            } else {
                usleep(Self.microsecondsBetweenAttempts)
            }
        }
    }
}
