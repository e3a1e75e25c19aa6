import AttestCrypto
import AttestSupport

/// A bounded table of what was used lately, for all lanes of a server.
///
/// It keeps an entry until about `capacity` others have been used since, and never holds more than twice as many.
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

    private let parts: Striped<Part>
    private let generationSize: Int

    /// The usual capacity just fills the tables that `Dictionary` allocates.
    init(capacity: Int = 196_000, partCount: Int = 64) {
        parts = Striped(partCount: partCount) { Part() }
        generationSize = capacity / partCount
    }

    var count: Int {
        parts.sum { $0.recent.count + $0.older.count }
    }

    func find(_ key: Digest) -> Value? {
        parts[key.number].withLock { $0.find(key, generationSize: generationSize) }
    }

    func insert(_ value: Value, for key: Digest) {
        parts[key.number].withLock { $0.insert(value, for: key, generationSize: generationSize) }
    }
}
