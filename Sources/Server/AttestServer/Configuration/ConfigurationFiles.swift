import AttestCrypto
import AttestNetworking

/// The files that one attempt to load a configuration has read, and what they held.
///
/// Contents are compared, and not times or inodes, because Kubernetes replaces a file by moving a link above it.
package final class ConfigurationFiles {
    /// A digest for each path. It is empty for a file that could not be read.
    private typealias Digests = [String: [UInt8]]

    /// It has room for 1,000 apps of 64 actions, written out in full.
    private static let maxSize = 8 << 20

    private var loaded: Digests = [:]
    private var lastSeen: Digests?

    package init() {}

    func read(_ path: String) throws(SystemFailure) -> [UInt8] {
        loaded[path] = []
        let bytes = try Files.read(path, atMost: Self.maxSize)
        loaded[path] = sha256(bytes)
        return bytes
    }

    /// Whether the files differ from what was loaded, and are as they were at the last call. A file that is still
    /// being written may be valid and yet lack its last apps, so a change must hold still before it counts.
    func haveSettledOnAChange() -> Bool {
        var current = loaded
        // A pipe has given all that it had, and opening it again could block.
        for path in loaded.keys where Files.size(of: path) != nil || !Files.exists(path) {
            current[path] = (try? Files.read(path, atMost: Self.maxSize)).map { sha256($0) } ?? []
        }
        defer { lastSeen = current }
        return current != loaded && current == lastSeen
    }
}
