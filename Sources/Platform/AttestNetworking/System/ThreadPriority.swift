import Glibc

private let ofProcess = __priority_which_t(PRIO_PROCESS.rawValue)
/// Five steps leave a thread a third of the usual weight. They count from the main thread, so they never add up.
private let loweredNiceness = getpriority(ofProcess, id_t(getpid())) + 5

/// Lets the process's other threads go first when the CPUs are full. It cannot be undone, and may be repeated.
package func lowerPriorityOfThisThread() {
    // On Linux, a priority belongs to a thread, and 0 means the calling one. A refusal only leaves it as it was.
    setpriority(ofProcess, 0, loweredNiceness)
}
