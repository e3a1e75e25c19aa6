import AttestLocking
import AttestTestSupport
import FoundationEssentials
import Glibc
import Testing

@testable import AttestSystem

@Suite struct CPUQuotaTests {
    @Test func theTightestAncestorCountsUnderVersion2() {
        let files = [
            "/proc/self/cgroup": "0::/pods/a\n", "/sys/fs/cgroup/pods/cpu.max": "250000 100000\n",
            "/sys/fs/cgroup/pods/a/cpu.max": "max 100000\n", "/sys/fs/cgroup/cpu.max": "800000 100000\n",
        ]
        #expect(cgroupCPUQuota { files[$0] } == 3)
    }

    @Test(arguments: [("50000", 1), ("-1", nil)])
    func aContainerSeesItsVersion1GroupAsTheRoot(quota: String, cpus: Int?) {
        let files = [
            "/proc/self/cgroup": "3:cpuset:/\n2:cpu,cpuacct:/docker/1\n", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us": quota,
            "/sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
        ]
        #expect(cgroupCPUQuota { files[$0] } == cpus)
    }
}

@Suite struct LogTests {
    private let hostile = "a\"}\n{\u{1B}[2J\u{9B}"

    private func line(in format: Log.Format) -> String {
        let written = Locked("")
        Log(format: format) { line in written.withLock { $0 = line } }.warning("fixed", ["cause": hostile])
        return written.withLock { $0 }
    }

    @Test func aFieldStaysOneJSONString() throws {
        let entry = try JSONDecoder().decode([String: String].self, from: Data(line(in: .json).utf8))
        #expect(entry["cause"] == hostile && entry["level"] == "warning" && entry["message"] == "fixed")
    }

    @Test(arguments: [Log.Format.json, .text])
    func noControlCharacterIsWritten(format: Log.Format) {
        #expect(line(in: format).unicodeScalars.allSatisfy { $0.properties.generalCategory != .control })
    }
}

@Suite struct FileAndProcessTests {
    @Test func aFileOverTheLimitIsRefusedWithoutReadingItAll() {
        let failure = #expect(throws: SystemFailure.self) { try Files.read("/dev/zero") }
        #expect(failure?.description == "/dev/zero is larger than the limit of 1048576 bytes")
    }

    @Test func aChildReportsHowItEnded() async throws {
        let output = try OpenFile("/dev/null", flags: O_WRONLY)
        let failing = try ChildProcess(["/bin/sh", "-c", "exit 3"], in: "/", output: output)
        try await eventually { failing.pid == nil }
        let waiting = try ChildProcess(["/bin/sleep", "60"], in: "/", output: output)
        waiting.stop()
        #expect(failing.ending == "exit status 3" && waiting.ending == "signal 15")
    }
}
