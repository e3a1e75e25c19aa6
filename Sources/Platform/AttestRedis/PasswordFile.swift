package import AttestNetworking
import AttestSupport

/// A file that holds Redis's password. It is read for each new connection, so it may hold a token that expires.
package struct PasswordFile: Equatable, Sendable {
    package let path: String
    private let reading: SharedBlockingCall<Result<String, SystemFailure>>

    /// Reads the file once, so that a mistake shows at once.
    package init(path: String) throws(SystemFailure) {
        _ = try Self.read(path)
        self.path = path
        reading = SharedBlockingCall { Result { () throws(SystemFailure) in try Self.read(path) } }
    }

    package static func == (left: PasswordFile, right: PasswordFile) -> Bool {
        left.path == right.path
    }

    func password(on loop: EventLoop, timeout: Duration) async throws(RedisFailure) -> String {
        switch await reading.result(on: loop, timeout: timeout) {
        case .success(let password): return password
        case .failure(let failure): throw RedisFailure(failure.description)
        case nil: throw RedisFailure("cannot read \(escaped(path)) within \(timeout.text)")
        }
    }

    private static func read(_ path: String) throws(SystemFailure) -> String {
        let password = try Files.readText(path).trimmed
        guard !password.isEmpty, !password.contains(where: \.isNewline) else {
            throw SystemFailure("\(escaped(path)) must hold the password alone, on one line")
        }
        return password
    }
}
