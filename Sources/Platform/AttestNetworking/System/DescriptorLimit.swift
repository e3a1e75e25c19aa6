import Glibc

/// Raises this process's limit on open files as far as it may, and returns it.
package func raiseDescriptorLimit() -> Int {
    let resource = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
    var limit = rlimit()
    getrlimit(resource, &limit)
    var raised = rlimit(rlim_cur: max(limit.rlim_cur, min(limit.rlim_max, 1 << 20)), rlim_max: limit.rlim_max)
    return Int(clamping: setrlimit(resource, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur)
}

/// Has the kernel size this process's table of open files for `count` of them now, within their limit and 65,536.
///
/// Linux otherwise doubles the table on demand. In a process with threads, each doubling holds up the caller for some
/// ten milliseconds, and it comes just when a burst of connections arrives.
package func makeRoomForDescriptors(_ count: Int) {
    guard let spare = try? OpenFile("/dev/null", flags: O_RDONLY) else { return }
    let size = min(count, Int(getdtablesize()), 65_536)
    // The table grows to hold the highest descriptor, and stays so when that is closed.
    let highest = withExtendedLifetime(spare) { fcntl(spare.descriptor, F_DUPFD_CLOEXEC, Int32(size - 1)) }
    if highest >= 0 { close(highest) }
}
