import AttestTestSupport
import FoundationEssentials
import Glibc
import Testing

@testable import AttestNetworking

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
        Log(format: format, writer: nil).line("warning", "fixed", [("cause", hostile)])
    }

    @Test func aStalledReaderLosesOrdinaryLinesAndNoAuditLine() throws {
        var ends: [Int32] = [0, 0]
        try #require(pipe(&ends) == 0)
        defer { for end in ends { close(end) } }
        let writer = LogWriter(to: ends[1])
        let log = Log(format: .json, writer: writer)
        for _ in 0..<1500 { log.info("filler", ["text": String(repeating: "x", count: 1000)]) }
        log.audit("kept", [])
        #expect(writer.progress.droppedLines > 0 && !writer.flush(within: .milliseconds(10)))

        var received: [UInt8] = []
        var chunk = [UInt8](repeating: 0, count: 65536)
        while !received.reversed().starts(with: "\"kept\"}\n".utf8.reversed()) {
            let count = read(ends[0], &chunk, chunk.count)
            received += chunk.prefix(count)
        }
        #expect(writer.flush(within: .seconds(30)))
        #expect(UInt64(received.count { $0 == 0x0A }) + writer.progress.droppedLines == 1501)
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
