import AttestNetworking
package import AttestRedis
import AttestSupport
import Dispatch

/// Makes an operator's change last. An era makes a forgotten proof harmless, but nothing does that for a forgotten block.
package struct Durability {
    /// Redis puts a write off for two seconds at most while its disk is busy.
    private static let timeForDisk = Duration.seconds(3)

    private let redis: RedisClient
    private let dataFolder: String?

    /// `dataFolder` is the private Redis's.
    package init(redis: RedisClient, dataFolder: String?) {
        self.redis = redis
        self.dataFolder = dataFolder
    }

    /// Makes the change, and waits until the attached replicas or the private Redis's disk have it.
    ///
    /// The result is a failure if the change was made and may not last.
    package func make<Value, Failure>(_ change: () async throws(Failure) -> Value) async throws(Failure)
        -> Result<Value, StoreUnavailable>
    {
        let replicated = try await redis.replicating(change).mapError { StoreUnavailable($0) }
        guard let dataFolder, case .success = replicated else { return replicated }
        do {
            try await awaitWriteToFile()
            try await sync(dataFolder)
            return replicated
        } catch {
            return .failure(error)
        }
    }

    private func awaitWriteToFile() async throws(StoreUnavailable) {
        let deadline = Moment.now + Self.timeForDisk
        var file = try await appendOnlyFile()
        let neededSize = file.size + file.unwritten
        while file.unwritten > 0, file.size < neededSize {
            guard Moment.now < deadline else { throw StoreUnavailable("its disk does not take the change") }
            await redis.loop.sleep(for: .milliseconds(1))
            file = try await appendOnlyFile()
        }
    }

    private func appendOnlyFile() async throws(StoreUnavailable) -> (size: Int, unwritten: Int) {
        let question = redis.send(RedisCommand("INFO").adding("persistence"))
        let info = try await StoreOperation(question) { $0.infoFields }.value
        guard let size = Int(info["aof_current_size"] ?? ""), let unwritten = Int(info["aof_buffer_length"] ?? "")
        else {
            throw StoreUnavailable("it has no append-only file")
        }
        return (size, unwritten)
    }

    /// Redis 7.0 has no command that waits for the disk, and would serve nobody meanwhile. So attestd syncs the files.
    private func sync(_ folder: String) async throws(StoreUnavailable) {
        let failure: SystemFailure? = await withCheckedContinuation { continuation in
            DispatchQueue.global().async {
                do throws(SystemFailure) {
                    try DataFolder.syncData(in: folder)
                    continuation.resume(returning: nil)
                } catch {
                    continuation.resume(returning: error)
                }
            }
        }
        if let failure { throw StoreUnavailable(failure.description) }
    }
}
