import AttestEncoding
import AttestLocking
package import AttestNetworking
package import AttestSystem
import Dispatch
import Glibc

/// A `redis-server` of attestd's own, on a Unix socket. It is restarted if it dies, and ends with attestd.
package final class PrivateRedis: Sendable {
    private struct State {
        var process: ChildProcess?
        var isStopped = false
    }

    private static let options = [
        "port": "0", "unixsocket": DataFolder.socketName, "unixsocketperm": "700", "dir": ".", "save": "",
        "appendonly": "yes", "appendfsync": "everysec", "maxmemory-policy": "noeviction",
    ]

    private let folder: DataFolder
    private let program: String
    private let log: Log
    private let state = Locked(State())

    package init(dataFolder: String, log: Log) throws(SystemFailure) {
        guard let program = Files.findProgram("redis-server") ?? Files.findProgram("valkey-server") else {
            throw SystemFailure(
                "cannot find redis-server on the PATH: install it, or set redis.url to use another Redis")
        }
        self.program = program
        self.log = log
        folder = try DataFolder(dataFolder)
        try launch()
    }

    package var endpoint: Endpoint {
        folder.socket
    }

    package var process: ChildProcess? {
        state.withLock { $0.process }
    }

    /// The end of Redis's own log, which says why it did not start.
    package var lastWords: String {
        let text = (try? Files.readText(folder.logPath)) ?? ""
        return
            "\(escaped(text.split(separator: "\n").suffix(2).joined(separator: " "))) (see \(escaped(folder.logPath)))"
    }

    /// Returns once Redis has written out its data and ended.
    package func stop() {
        state.withLock { state in
            state.isStopped = true
            return state.process
        }?.stop()
    }

    private func launch() throws(SystemFailure) {
        let arguments = [program] + Self.options.flatMap { ["--\($0)", $1] }
        try state.withLock { (state) throws(SystemFailure) in
            guard !state.isStopped else { return }
            let output = try OpenFile(folder.logPath, flags: O_WRONLY | O_CREAT | O_TRUNC | O_APPEND)
            let process = try ChildProcess(arguments, in: folder.path, output: output, inheriting: folder.redisLock) {
                [weak self] in self?.restart(after: $0)
            }
            state.process = process
            log.info("started a private Redis", ["data_dir": folder.path, "pid": process.pid.map(String.init) ?? ""])
        }
    }

    private func restart(after ending: String) {
        guard !state.withLock({ $0.isStopped }) else { return }
        log.error("the private Redis ended, and will be started again", ["how": ending, "redis_log": lastWords])
        DispatchQueue.global().asyncAfter(deadline: .now() + 1) { [self] in
            do throws(SystemFailure) {
                try launch()
            } catch {
                restart(after: error.description)
            }
        }
    }
}
