import AttestSupport
import CAttestSystem
import Glibc

/// A file descriptor that is closed with its owner.
package final class OpenFile: Sendable {
    package let descriptor: Int32
    private let path: String

    package init(_ path: String, flags: Int32) throws(SystemFailure) {
        let descriptor = open(path, flags | O_CLOEXEC, 0o600)
        guard descriptor >= 0 else { throw SystemFailure(toDo: "open \(escaped(path))") }
        self.descriptor = descriptor
        self.path = path
    }

    private init(owning descriptor: Int32, name: String) {
        self.descriptor = descriptor
        path = name
    }

    package static var standardInput: OpenFile {
        OpenFile(owning: dup(STDIN_FILENO), name: "standard input")
    }

    deinit {
        close(descriptor)
    }

    /// Takes an exclusive lock, which lasts until every process that shares the descriptor has closed it.
    package func tryLock() throws(SystemFailure) -> Bool {
        if flock(descriptor, LOCK_EX | LOCK_NB) == 0 { return true }
        guard errno == EWOULDBLOCK else { throw SystemFailure(toDo: "lock \(escaped(path))") }
        return false
    }

    package func waitForLock() throws(SystemFailure) {
        guard flock(descriptor, LOCK_EX) == 0 else { throw SystemFailure(toDo: "lock \(escaped(path))") }
    }

    /// Empty at the end.
    package func readSome() throws(SystemFailure) -> [UInt8] {
        var chunk = [UInt8](repeating: 0, count: 65536)
        let count = read(descriptor, &chunk, chunk.count)
        guard count >= 0 else { throw SystemFailure(toDo: "read \(escaped(path))") }
        chunk.removeLast(chunk.count - count)
        return chunk
    }

    package func readToEnd(atMost limit: Int) throws(SystemFailure) -> [UInt8] {
        var bytes: [UInt8] = []
        while bytes.count <= limit {
            let chunk = try readSome()
            guard !chunk.isEmpty else { return bytes }
            bytes += chunk
        }
        throw SystemFailure("\(escaped(path)) is larger than the limit of \(limit) bytes")
    }
}
