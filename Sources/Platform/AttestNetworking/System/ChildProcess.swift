import AttestSupport
import CAttestSystem
import Dispatch
import Glibc

/// A program that this process started, and that gets SIGTERM when this process ends in any way.
package final class ChildProcess: Sendable {
    private enum State {
        case starting
        case failed(SystemFailure)
        case running(pid_t)
        case ended(String)
    }

    private let state = Locked(State.starting)

    /// `inheriting` stays open in the child. `onExit` gets words such as "exit status 1", on another thread.
    package init(
        _ arguments: [String], in directory: String, output: OpenFile, inheriting inherited: OpenFile? = nil,
        onExit: @escaping @Sendable (String) -> Void = { _ in }
    ) throws(SystemFailure) {
        let started = DispatchSemaphore(value: 0)
        // The parent-death signal fires when the spawning thread ends, so that thread waits for the child itself.
        DispatchQueue(label: "attestd.child").async {
            let pointers = arguments.map { strdup($0) } + [nil]
            let pid = attest_spawn(pointers, directory, output.descriptor, inherited?.descriptor ?? -1)
            let failure = pid < 0 ? SystemFailure(toDo: "start \(escaped(arguments[0]))") : nil
            for pointer in pointers { free(pointer) }
            self.state.withLock { $0 = failure.map(State.failed) ?? .running(pid) }
            started.signal()
            if failure == nil { onExit(self.reap(pid)) }
        }
        started.wait()
        if case .failed(let failure) = state.withLock({ $0 }) { throw failure }
    }

    /// Nil once the child has ended.
    package var pid: Int32? {
        state.withLock { if case .running(let pid) = $0 { pid } else { nil } }
    }

    /// How the child ended, if it has.
    package var ending: String? {
        state.withLock { if case .ended(let how) = $0 { how } else { nil } }
    }

    package func send(signal: Int32) {
        state.withLock { if case .running(let pid) = $0 { kill(pid, signal) } }
    }

    /// Asks the child to end, and kills it if it has not within `grace`.
    package func stop(grace: Duration = .seconds(15)) {
        send(signal: SIGTERM)
        guard !waitUntil(within: grace, { pid == nil }) else { return }
        send(signal: SIGKILL)
        _ = waitUntil(within: .seconds(5)) { pid == nil }
    }

    /// The pid is released only under the lock, so no signal can reach a process that reuses it.
    private func reap(_ pid: pid_t) -> String {
        var info = siginfo_t()
        while waitid(P_PID, id_t(pid), &info, WEXITED | WNOWAIT) != 0, errno == EINTR {}
        return state.withLock { state in
            var status: Int32 = 0
            waitpid(pid, &status, 0)
            // Swift cannot import WTERMSIG and WEXITSTATUS, which read these bits.
            let signal = status & 0x7F
            let exitStatus = status >> 8 & 0xFF
            let how = signal == 0 ? "exit status \(exitStatus)" : "signal \(signal)"
            state = .ended(how)
            return how
        }
    }
}
