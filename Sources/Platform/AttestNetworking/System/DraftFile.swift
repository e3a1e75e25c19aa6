import AttestSupport
import Glibc

/// A file that takes its name in one step once it is whole, so that a failure leaves the old one as it was.
package final class DraftFile {
    private let path: String
    /// Nil for a link, a pipe or a device, which is written as it is.
    private var draft: String?
    private let file: OpenFile

    package init(_ path: String) throws(SystemFailure) {
        var status = stat()
        self.path = path
        let isSpecial = lstat(path, &status) == 0 && status.st_mode & S_IFMT != S_IFREG
        draft = isSpecial ? nil : "\(path).\(getpid()).tmp"
        file = try OpenFile(draft ?? path, flags: O_WRONLY | O_CREAT | O_TRUNC)
    }

    deinit {
        if let draft { unlink(draft) }
    }

    package func append(_ text: String) throws(SystemFailure) {
        guard writeAll(text, to: file.descriptor) else { throw SystemFailure(toDo: "write \(escaped(path))") }
    }

    package func commit() throws(SystemFailure) {
        guard let draft else { return }
        guard fsync(file.descriptor) == 0, rename(draft, path) == 0 else {
            throw SystemFailure(toDo: "write \(escaped(path))")
        }
        self.draft = nil
    }
}
