import AttestCrypto
import AttestSupport

/// A bounded table of what was used lately, for all lanes of a server.
///
/// It keeps an entry until about `capacity` others have been used since, and never holds more than twice as many. It
/// is in parts that each have a lock, so that lanes seldom meet, and no growth of a table holds one up for long.
final class RecentCache<Value: Sendable>: Sendable {
    private struct Part {
        var recent: [Digest: Value] = [:]
        var older: [Digest: Value] = [:]

        mutating func find(_ key: Digest, generationSize: Int) -> Value? {
            if let value = recent[key] { return value }
            guard let value = older.removeValue(forKey: key) else { return nil }
            insert(value, for: key, generationSize: generationSize)
            return value
        }

        /// When a generation is full, the entries that were not used during it are forgotten.
        mutating func insert(_ value: Value, for key: Digest, generationSize: Int) {
            if recent.count >= generationSize {
                swap(&recent, &older)
                recent.removeAll(keepingCapacity: true)
            }
            recent[key] = value
        }
    }

    private let parts: [Locked<Part>]
    private let generationSize: Int

    /// The usual capacity just fills the tables that `Dictionary` allocates.
    init(capacity: Int = 196_000, partCount: Int = 64) {
        parts = (0..<partCount).map { _ in Locked(Part()) }
        generationSize = capacity / partCount
    }

    var count: Int {
        parts.reduce(0) { sum, part in sum + part.withLock { $0.recent.count + $0.older.count } }
    }

    func find(_ key: Digest) -> Value? {
        parts[key.position(among: parts.count)].withLock { $0.find(key, generationSize: generationSize) }
    }

    func insert(_ value: Value, for key: Digest) {
        parts[key.position(among: parts.count)].withLock { $0.insert(value, for: key, generationSize: generationSize) }
    }
}
