import Glibc

/// What a process has used so far.
package struct ProcessUsage {
    /// User and system time.
    package let cpuTime: Duration
    /// That of its children that have ended.
    package let childrenCPUTime: Duration
    package let residentBytes: Int

    package init(of pid: Int32 = getpid()) throws(SystemFailure) {
        // The command's name may hold spaces, so fields are counted from the bracket that ends it.
        let tail = try Files.readText("/proc/\(pid)/stat").split(separator: ")").last ?? ""
        let fields = tail.split(separator: " ").map { Int($0) ?? 0 }
        guard fields.count > 21 else { throw SystemFailure("cannot read the usage of process \(pid)") }
        let ticksPerSecond = sysconf(Int32(_SC_CLK_TCK))
        cpuTime = .seconds(fields[11] + fields[12]) / ticksPerSecond
        childrenCPUTime = .seconds(fields[13] + fields[14]) / ticksPerSecond
        residentBytes = fields[21] * sysconf(Int32(_SC_PAGESIZE))
    }
}
