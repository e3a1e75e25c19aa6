import Glibc

/// Raises this process's limit on open files as far as it may, and returns it.
package func raiseDescriptorLimit() -> Int {
    let resource = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
    var limit = rlimit()
    getrlimit(resource, &limit)
    var raised = rlimit(rlim_cur: max(limit.rlim_cur, min(limit.rlim_max, 1 << 20)), rlim_max: limit.rlim_max)
    return Int(clamping: setrlimit(resource, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur)
}
