import Glibc

/// What a process has used so far.
package struct ProcessUsage {
    /// User and system time.
    package let cpuTime: Duration
    /// With that of its children that have ended, such as Redis's rewrites of its file.
    package let totalCPUTime: Duration
    package let residentBytes: Int

    package init(of pid: Int32 = getpid()) throws(SystemFailure) {
        // The command's name may hold spaces, so fields are counted from the bracket that ends it.
        let tail = try Files.readText("/proc/\(pid)/stat").split(separator: ")").last ?? ""
        let fields = tail.split(separator: " ").map { Int($0) ?? 0 }
        // These are proc(5)'s field numbers, less the two that come before the bracket and one for counting from 0.
        let ownTimes = 11...12
        let childrensTimes = 13...14
        let residentPages = 21
        guard fields.count > residentPages else { throw SystemFailure("cannot read the usage of process \(pid)") }
        let ticksPerSecond = sysconf(Int32(_SC_CLK_TCK))
        cpuTime = .seconds(fields[ownTimes].reduce(0, +)) / ticksPerSecond
        totalCPUTime = cpuTime + .seconds(fields[childrensTimes].reduce(0, +)) / ticksPerSecond
        residentBytes = fields[residentPages] * sysconf(Int32(_SC_PAGESIZE))
    }

    package static func peakResidentBytes(of pid: Int32) throws(SystemFailure) -> Int {
        let line = try Files.readText("/proc/\(pid)/status").split(separator: "\n").first { $0.hasPrefix("VmHWM:") }
        guard let kilobytes = line.flatMap({ Int($0.filter(\.isNumber)) }) else {
            throw SystemFailure("cannot read the memory of process \(pid)")
        }
        return kilobytes * 1024
    }
}
