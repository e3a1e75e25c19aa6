import CAttestSystem
import Glibc

/// The CPUs that this process may use: its affinity mask, capped by the quota of its cgroup or of one above.
package func usableCPUCount() -> Int {
    let allowed = attest_affinity_count() > 0 ? Int(attest_affinity_count()) : sysconf(Int32(_SC_NPROCESSORS_ONLN))
    return max(1, min(allowed, cgroupCPUQuota { try? Files.readText($0) } ?? allowed))
}

/// The tightest quota in whole CPUs, rounded up, under cgroup v2 or v1.
func cgroupCPUQuota(read: (_ path: String) -> String?) -> Int? {
    var quotas: [Int] = []
    for line in (read("/proc/self/cgroup") ?? "").split(separator: "\n") {
        let fields = line.split(separator: ":", maxSplits: 2, omittingEmptySubsequences: false)
        guard fields.count == 3, fields[1].isEmpty || fields[1].split(separator: ",").contains("cpu") else { continue }
        let files = fields[1].isEmpty ? ["cpu.max"] : ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        let steps = fields[2].split(separator: "/")
        // Inside a container the mount shows the process's own group as the root, which depth 0 covers.
        for depth in 0...steps.count {
            let folder = ([fields[1].isEmpty ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu"] + steps.prefix(depth))
                .joined(separator: "/")
            let numbers = files.compactMap { read("\(folder)/\($0)") }.flatMap {
                $0.split(whereSeparator: \.isWhitespace)
            }
            .compactMap { Int($0) }
            if numbers.count == 2, numbers[0] > 0, numbers[1] > 0 {
                quotas.append((numbers[0] + numbers[1] - 1) / numbers[1])
            }
        }
    }
    return quotas.min()
}
