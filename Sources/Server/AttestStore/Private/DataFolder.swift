import AttestNetworking
import AttestSupport
import Glibc

/// The folder of a private Redis, held by one attestd at a time.
final class DataFolder: Sendable {
    static let socketName = "redis.sock"
    private static let format = "1"
    /// Far more than Redis can acknowledge between a failed write to its disk and its refusal of further commands.
    private static let reservedBytes = 16 << 20

    let path: String
    /// Given to Redis, since two of them would write to one append-only file without complaint.
    let redisLock: OpenFile
    private let ownLock: OpenFile
    private let handle: OpenFile

    init(_ path: String) throws(SystemFailure) {
        self.path = path
        try Files.makeFolder(path)
        handle = try OpenFile(path, flags: O_RDONLY | O_DIRECTORY)
        let ownLock = try OpenFile("\(path)/attestd.lock", flags: O_RDWR | O_CREAT)
        // A process that was killed a moment ago may not have let go yet.
        guard try waitUntil(within: .seconds(1), ownLock.tryLock) else {
            throw SystemFailure("another attestd is using the data folder \(quoted(path))")
        }
        self.ownLock = ownLock
        try Self.checkFormat(in: path)
        let redisLock = try OpenFile("\(path)/redis.lock", flags: O_RDWR | O_CREAT)
        // After a kill -9 of attestd, its Redis takes a moment to write out its data and end.
        guard try waitUntil(within: .seconds(30), redisLock.tryLock) else {
            throw SystemFailure("an earlier redis-server is still using the data folder \(quoted(path))")
        }
        self.redisLock = redisLock
    }

    var stopRecord: StopRecord {
        StopRecord(folder: path)
    }

    /// Takes room on the disk for as long as the returned file is open. The file has no name, so the room also comes
    /// back if this process is killed.
    func reserveSpace() throws(SystemFailure) -> OpenFile {
        let name = "\(path)/reserve"
        let file = try OpenFile(name, flags: O_WRONLY | O_CREAT)
        unlink(name)
        let code = posix_fallocate(file.descriptor, 0, Self.reservedBytes)
        guard code == 0 else { throw SystemFailure(toDo: "reserve space in \(quoted(path))", code: code) }
        return file
    }

    var logPath: String {
        "\(path)/redis.log"
    }

    /// A socket's path is limited to 107 bytes, so a deep folder is reached through its descriptor.
    var socket: Endpoint {
        let direct = "\(path)/\(Self.socketName)"
        return .unix(path: direct.utf8.count <= 107 ? direct : "/proc/self/fd/\(handle.descriptor)/\(Self.socketName)")
    }

    /// Returns once all that Redis has written to its files is on the disk.
    static func syncData(in path: String) throws(SystemFailure) {
        // Redis 6.2 has one file, and later versions have a folder of them.
        let inFolder = Files.names(in: "\(path)/appendonlydir").map { "appendonlydir/\($0)" }
        for name in inFolder + ["appendonly.aof"] {
            let descriptor = open("\(path)/\(name)", O_RDONLY | O_CLOEXEC)
            // Redis removes a file only once its successor is on the disk.
            if descriptor < 0, errno == ENOENT { continue }
            defer { close(descriptor) }
            guard descriptor >= 0, fdatasync(descriptor) == 0 else {
                throw SystemFailure(toDo: "sync \(quoted("\(path)/\(name)"))")
            }
        }
    }

    private static func checkFormat(in path: String) throws(SystemFailure) {
        let file = "\(path)/format"
        guard Files.exists(file) else { return try Files.write(format + "\n", to: file) }
        let found = try Files.readText(file).trimmed
        guard found == format else {
            throw SystemFailure(
                "the data folder \(quoted(path)) has format \(quoted(found)), and this attestd reads \(format)")
        }
    }
}
