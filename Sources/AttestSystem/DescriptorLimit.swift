import Glibc

/// Raises this process's limit on open files as far as it may, and returns it.
package func raiseDescriptorLimit() -> Int {
    let resource = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
    var limit = rlimit()
    getrlimit(resource, &limit)
    var raised = rlimit(rlim_cur: max(limit.rlim_cur, min(limit.rlim_max, 1 << 20)), rlim_max: limit.rlim_max)
    return Int(clamping: setrlimit(resource, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur)
}

/// Has the kernel size this process's table of open files for `count` of them now, or for 65,536 at most.
///
/// Linux otherwise doubles the table on demand. In a process with threads, each doubling holds up the caller for some
/// ten milliseconds, and it comes just when a burst of connections arrives.
package func makeRoomForDescriptors(_ count: Int) {
    let spare = open("/dev/null", O_RDONLY | O_CLOEXEC)
    guard spare >= 0 else { return }
    defer { close(spare) }
    let highest = fcntl(spare, F_DUPFD_CLOEXEC, Int32(min(count, 65_536) - 1))
    if highest >= 0 { close(highest) }
}
