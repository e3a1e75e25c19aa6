import Glibc

/// Standard output or standard error, without a buffer.
package struct Console: Sendable {
    package static let output = Console(descriptor: STDOUT_FILENO)
    package static let error = Console(descriptor: STDERR_FILENO)

    private let descriptor: Int32

    package static var isInputTerminal: Bool {
        isatty(STDIN_FILENO) == 1
    }

    package var isTerminal: Bool {
        isatty(descriptor) == 1
    }

    /// Returns false if nobody reads any more.
    @discardableResult
    package func write(_ text: String, terminator: String = "\n") -> Bool {
        writeAll(text + terminator, to: descriptor)
    }
}
