import AttestSupport
import CAttestSystem
import Dispatch
import Glibc

/// A serial queue that serves sockets and runs tasks. Objects made on a loop belong to it, and need no locks.
///
/// It works in turns: read every socket that is ready, run every task that can go on, and only then do what was put
/// off to the end of the turn. So writes and hand-overs carry whatever has gathered, and nothing waits on a timer.
/// It calls epoll itself, because a Dispatch source passes each event through a second thread.
// It is a task executor and not an actor's, because an optimized build of Swift 6.3 can lose an actor's isolation
// across stored async closures, whereas a task's preference holds wherever the task goes.
// Sendable because other threads touch only `inbox` and the constants.
package final class EventLoop: TaskExecutor, @unchecked Sendable {
    // Sendable because a closure is only carried here, and runs on the loop to which it belongs.
    private enum Work: @unchecked Sendable {
        case job(UnownedJob)
        case closure(() -> Void)
    }

    private struct Inbox {
        var work: [Work] = []
        var isAsleep = false
        /// How many tasks `spawn` has started that have not ended.
        var tasks = 0
    }

    private static let wakeToken: UInt64 = 0

    private let inbox = Locked(Inbox())
    private let poller = epoll_create1(Int32(EPOLL_CLOEXEC))
    private let waker = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))
    private var thread: pthread_t?
    private var running: [Work] = []
    private var endOfTurn: [() -> Void] = []
    private var watchers: [UInt64: (Readiness) -> Void] = [:]
    private var lastToken = wakeToken
    private var isStopped = false

    /// Lent to one socket at a time.
    let readBuffer = UnsafeMutableRawBufferPointer.allocate(byteCount: 256 * 1024, alignment: 16)
    let plainTextBuffer = UnsafeMutableRawBufferPointer.allocate(byteCount: 16 * 1024, alignment: 16)

    package init(label: String) {
        precondition(poller >= 0 && waker >= 0, "out of file descriptors")
        // Edge-triggered, so the counter never needs to be read.
        control(EPOLL_CTL_ADD, waker, events: EPOLLIN.rawValue | EPOLLET.rawValue, token: Self.wakeToken)
        DispatchQueue(label: label).async { self.runUntilStopped() }
    }

    deinit {
        close(poller)
        close(waker)
        readBuffer.deallocate()
        plainTextBuffer.deallocate()
    }

    // MARK: From any thread

    package func enqueue(_ job: consuming ExecutorJob) {
        post(.job(UnownedJob(job)))
    }

    /// Runs `body` on the loop. Whatever it captures must belong to the loop or be Sendable.
    package func execute(_ body: @escaping () -> Void) {
        post(.closure(body))
    }

    /// Starts a task on the loop. Whatever it captures must belong to the loop or be Sendable.
    package func spawn(_ body: @escaping () async -> Void) {
        nonisolated(unsafe) let body = body
        inbox.withLock { $0.tasks += 1 }
        Task.detached(executorPreference: self) { [inbox] in
            await body()
            inbox.withLock { $0.tasks -= 1 }
        }
    }

    /// Runs `body` on the loop and blocks until it is done. Not for the loop's own thread.
    package func blockingRun<Value: Sendable, Failure>(
        _ body: @escaping () async throws(Failure) -> Value
    ) throws(Failure) -> Value {
        let done = DispatchSemaphore(value: 0)
        var result: Result<Value, Failure>!
        spawn {
            do throws(Failure) {
                result = .success(try await body())
            } catch {
                result = .failure(error)
            }
            done.signal()
        }
        done.wait()
        return try result.get()
    }

    /// Ends the loop once its tasks have ended.
    package func stop() {
        execute { self.isStopped = true }
    }

    // MARK: On the loop

    package func atEndOfTurn(_ action: @escaping () -> Void) {
        precondition(thread == pthread_self(), "an object was used away from its loop")
        endOfTurn.append(action)
    }

    /// For a task on this loop: lets the sockets have their turn.
    package func finishTurn() async {
        await withUnsafeContinuation { continuation in atEndOfTurn { continuation.resume() } }
    }

    func addWatcher(of descriptor: Int32, for interest: Readiness, _ handler: @escaping (Readiness) -> Void) -> UInt64 {
        // Unlike a descriptor, a token is never reused, so a stale event cannot reach a new socket.
        lastToken += 1
        watchers[lastToken] = handler
        control(EPOLL_CTL_ADD, descriptor, events: interest.rawValue, token: lastToken)
        return lastToken
    }

    func changeWatcher(_ token: UInt64, of descriptor: Int32, to interest: Readiness) {
        control(EPOLL_CTL_MOD, descriptor, events: interest.rawValue, token: token)
    }

    func removeWatcher(_ token: UInt64, of descriptor: Int32) {
        control(EPOLL_CTL_DEL, descriptor, events: 0, token: token)
        watchers[token] = nil
    }

    private func control(_ operation: Int32, _ descriptor: Int32, events: UInt32, token: UInt64) {
        var event = epoll_event(events: events, data: epoll_data_t(u64: token))
        epoll_ctl(poller, operation, descriptor, &event)
    }

    private func post(_ work: Work) {
        let wasAsleep = inbox.withLock { inbox in
            inbox.work.append(work)
            defer { inbox.isAsleep = false }
            return inbox.isAsleep
        }
        if wasAsleep { eventfd_write(waker, 1) }
    }

    private func runUntilStopped() {
        thread = pthread_self()
        var events = [epoll_event](repeating: epoll_event(), count: 128)
        while !isStopped || inbox.withLock({ $0.tasks > 0 || !$0.work.isEmpty }) {
            let maySleep = inbox.withLock { inbox in
                inbox.isAsleep = inbox.work.isEmpty
                return inbox.isAsleep
            }
            let count = epoll_wait(poller, &events, Int32(events.count), maySleep ? -1 : 0)
            inbox.withLock { $0.isAsleep = false }
            for event in events.prefix(max(0, Int(count))) {
                watchers[event.data.u64]?(Readiness(rawValue: event.events))
            }
            runInboxUntilEmpty()
            while !endOfTurn.isEmpty {
                let actions = endOfTurn
                endOfTurn = []
                for action in actions { action() }
            }
        }
    }

    private func runInboxUntilEmpty() {
        let executor = asUnownedTaskExecutor()
        while true {
            inbox.withLock { swap(&$0.work, &running) }
            if running.isEmpty { return }
            for work in running {
                switch work {
                case .job(let job): job.runSynchronously(on: executor)
                case .closure(let body): body()
                }
            }
            running.removeAll(keepingCapacity: true)
        }
    }
}
