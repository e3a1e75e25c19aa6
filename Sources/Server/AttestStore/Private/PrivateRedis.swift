package import AttestNetworking
import AttestRedis
import AttestSupport
import Dispatch
import Glibc

/// A `redis-server` of attestd's own, on a Unix socket. It is restarted if it dies, and ends with attestd.
///
/// When the disk fills up, Redis has acknowledged some writes that are only in its memory. attestd therefore holds
/// a reserve of disk space, and gives it up just before Redis ends, so that those writes reach the file.
package final class PrivateRedis: Sendable {
    private struct State {
        var process: ChildProcess?
        var reserve: OpenFile?
        var isStopped = false
    }

    private static let options = [
        "port": "0", "unixsocket": DataFolder.socketName, "unixsocketperm": "700", "dir": ".", "save": "",
        "appendonly": "yes", "maxmemory-policy": "noeviction",
    ]
    /// Redis tries a failed write again once a second.
    private static let finalWriteTimeout = Duration.seconds(3)

    private let folder: DataFolder
    private let program: String
    private let log: Log
    private let losses: DataLossLog
    private let state = Locked(State())

    package init(dataFolder: String, log: Log, losses: DataLossLog) throws(SystemFailure) {
        guard let program = Files.findProgram("redis-server") ?? Files.findProgram("valkey-server") else {
            throw SystemFailure(
                "cannot find redis-server on the PATH: install it, or set redis.url to use another Redis")
        }
        self.program = program
        self.log = log
        self.losses = losses
        folder = try DataFolder(dataFolder)
        try folder.stopRecord.checkAndRemove()
        try launch()
    }

    package var endpoint: Endpoint {
        folder.socket
    }

    package var process: ChildProcess? {
        state.withLock { $0.process }
    }

    /// The end of Redis's own log, which says why it did not start.
    package var logTail: String {
        let lastLines = ownLog.split(separator: "\n").suffix(2).joined(separator: " ")
        return "\(escaped(lastLines)) (see \(escaped(folder.logPath)))"
    }

    /// Returns once Redis has ended. Throws if writes that it had acknowledged may not have reached the disk.
    package func stop() throws(SystemFailure) {
        let process = state.withLock { state in
            state.isStopped = true
            state.reserve = nil
            return state.process
        }
        guard let process, process.pid != nil else { return }
        let hasWrittenAll = waitUntilDiskTakesWrites()
        process.stop()
        guard hasWrittenAll, process.ending == "exit status 0" else {
            throw SystemFailure(
                "the private Redis could not write all of its data, so its last enrolments are lost and its last "
                    + "assertions can be verified again: \(logTail)")
        }
        do {
            try folder.stopRecord.write()
        } catch {
            log.warning("the next start cannot check that the data is whole", ["cause": error.description])
        }
    }

    private var ownLog: String {
        (try? Files.readText(folder.logPath)) ?? ""
    }

    private func waitUntilDiskTakesWrites() -> Bool {
        let loop = EventLoop(label: "attestd.private-redis")
        defer { loop.stop() }
        let settings = RedisSettings(endpoint: endpoint)
        return waitUntil(within: Self.finalWriteTimeout) {
            loop.blockingRun {
                let facts = try? await askRedisOnce(RedisCommand("INFO").adding("persistence"), settings, on: loop)
                // A Redis that does not answer is still loading, and so has taken no write.
                return facts?.infoFields["aof_last_write_status"] != "err"
            }
        }
    }

    private func launch() throws(SystemFailure) {
        try state.withLock { (state) throws(SystemFailure) in
            guard !state.isStopped else { return }
            state.reserve = state.reserve ?? reserveSpace()
            // With "always", Redis ends rather than acknowledge a write that the disk has refused.
            let syncing = state.reserve == nil ? "always" : "everysec"
            let arguments = [program, "--appendfsync", syncing] + Self.options.flatMap { ["--\($0)", $1] }
            let output = try OpenFile(folder.logPath, flags: O_WRONLY | O_CREAT | O_TRUNC | O_APPEND)
            let process = try ChildProcess(arguments, in: folder.path, output: output, inheriting: folder.redisLock) {
                [weak self] in self?.restart(after: $0)
            }
            state.process = process
            log.info("started a private Redis", ["data_dir": folder.path, "pid": process.pid.map(String.init) ?? ""])
            DispatchQueue(label: "attestd.private-redis.log").async { self.reportCutFile(loadedBy: process) }
        }
    }

    private func reserveSpace() -> OpenFile? {
        do {
            return try folder.reserveSpace()
        } catch {
            log.warning("the private Redis will sync every write, which is slow", ["cause": error.description])
            return nil
        }
    }

    /// Redis drops the half of a command with which its file ends, and says so only in its own log.
    private func reportCutFile(loadedBy process: ChildProcess) {
        _ = waitUntil(within: .seconds(3600)) {
            process.pid == nil || ownLog.lowercased().contains("ready to accept connections")
        }
        guard ownLog.contains("short read while loading the AOF") else { return }
        losses.report(
            "the private Redis's file was cut short, so keys and counters may be missing", ["see": folder.logPath])
    }

    private func restart(after ending: String) {
        guard !state.withLock({ $0.isStopped }) else { return }
        losses.report(
            "the private Redis ended, and will be started again; it may have lost its last two seconds of writes",
            ["how": ending, "redis_log": logTail])
        DispatchQueue.global().asyncAfter(deadline: .now() + 1) { [self] in
            do throws(SystemFailure) {
                try launch()
            } catch {
                restart(after: error.description)
            }
        }
    }
}
