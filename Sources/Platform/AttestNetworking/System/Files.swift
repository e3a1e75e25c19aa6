import AttestSupport
import FoundationEssentials
import Glibc

/// Whole files and folders. What is created is for its owner alone.
package enum Files {
    /// The byte order marks with which Windows tools start a text file.
    package static let utf8Mark: [UInt8] = [0xEF, 0xBB, 0xBF]
    private static let utf16LittleEndianMark: [UInt8] = [0xFF, 0xFE]
    private static let utf16BigEndianMark: [UInt8] = [0xFE, 0xFF]

    package static func exists(_ path: String) -> Bool {
        access(path, F_OK) == 0
    }

    /// Nil if there is no regular file at the path.
    package static func size(of path: String) -> Int? {
        var status = stat()
        guard stat(path, &status) == 0, status.st_mode & S_IFMT == S_IFREG else { return nil }
        return status.st_size
    }

    /// Empty if the folder cannot be read.
    package static func names(in folder: String) -> [String] {
        (try? FileManager.default.contentsOfDirectory(atPath: folder)) ?? []
    }

    package static func read(_ path: String, atMost limit: Int = 1 << 20) throws(SystemFailure) -> [UInt8] {
        try OpenFile(path, flags: O_RDONLY).readToEnd(atMost: limit)
    }

    package static func readText(_ path: String) throws(SystemFailure) -> String {
        text(of: try read(path))
    }

    /// Reads UTF-8 or, as Windows tools save it, UTF-16 with a byte order mark.
    package static func text(of bytes: [UInt8]) -> String {
        if bytes.starts(with: utf16LittleEndianMark) || bytes.starts(with: utf16BigEndianMark),
            let text = String(bytes: bytes, encoding: .utf16)
        {
            return text
        }
        return String(decoding: bytes.trimmingPrefix(utf8Mark), as: UTF8.self)
    }

    /// Replaces the file in one step, so that a crash leaves the old text or the new.
    package static func write(_ text: String, to path: String) throws(SystemFailure) {
        let file = try DraftFile(path)
        try file.append(text)
        try file.commit()
    }

    /// Writes a file that only its owner can read. It fails if anything already has that name.
    package static func create(_ path: String, holding text: String) throws(SystemFailure) {
        let file = try OpenFile(path, flags: O_WRONLY | O_CREAT | O_EXCL)
        guard writeAll(text, to: file.descriptor), fsync(file.descriptor) == 0 else {
            let failure = SystemFailure(toDo: "write \(escaped(path))")
            unlink(path)
            throw failure
        }
    }

    package static func makeFolder(_ path: String) throws(SystemFailure) {
        let parent = folder(of: path)
        if !exists(parent), parent != path { try makeFolder(parent) }
        guard mkdir(path, 0o700) == 0 || errno == EEXIST else { throw SystemFailure(toDo: "create \(escaped(path))") }
    }

    package static func makeTemporaryFolder() throws(SystemFailure) -> String {
        var template = Array(resolve("attestd-XXXXXX", from: FileManager.default.temporaryDirectory.path).utf8CString)
        guard mkdtemp(&template) != nil else { throw SystemFailure(toDo: "create a temporary folder") }
        return String(decoding: template.dropLast().map { UInt8(bitPattern: $0) }, as: UTF8.self)
    }

    /// Removes a file, or a folder with all that is in it.
    package static func remove(_ path: String) {
        try? FileManager.default.removeItem(atPath: path)
    }

    package static func folder(of path: String) -> String {
        guard let slash = path.utf8.lastIndex(of: UInt8(ascii: "/")) else { return "." }
        return slash == path.startIndex ? "/" : String(path[..<slash])
    }

    /// `path` as seen from `folder`.
    package static func resolve(_ path: String, from folder: String) -> String {
        guard !path.hasPrefix("/"), folder != "." else { return path }
        return folder + (folder.hasSuffix("/") ? "" : "/") + path.trimmingPrefix("./")
    }

    /// Looks in the folders of PATH.
    package static func findProgram(_ name: String) -> String? {
        let environment = ProcessInfo.processInfo.environment["PATH"] ?? "/usr/local/bin:/usr/bin:/bin"
        return environment.split(separator: ":").filter { $0.hasPrefix("/") }.map { "\($0)/\(name)" }
            .first { access($0, X_OK) == 0 }
    }
}

@discardableResult
func writeAll(_ text: String, to descriptor: Int32) -> Bool {
    var rest = Array(text.utf8)[...]
    while !rest.isEmpty {
        let written = rest.withUnsafeBytes { write(descriptor, $0.baseAddress, $0.count) }
        guard written >= 0 || errno == EINTR else { return false }
        rest.removeFirst(max(0, written))
    }
    return true
}
