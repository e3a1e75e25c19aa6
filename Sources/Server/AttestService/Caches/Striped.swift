import AttestSupport

/// A table for all lanes of a server, in parts that each have a lock. So lanes seldom meet, and no growth of a part
/// holds one up for long.
struct Striped<Part>: Sendable {
    private let parts: [Locked<Part>]

    init(partCount: Int = 64, _ makePart: () -> sending Part) {
        parts = (0..<partCount).map { _ in Locked(makePart()) }
    }

    /// The numbers must be spread evenly, as hashes are.
    subscript(number: UInt64) -> Locked<Part> {
        parts[Int(number % UInt64(parts.count))]
    }

    func sum(of count: (Part) -> Int) -> Int {
        parts.reduce(0) { sum, part in sum + part.withLock { count($0) } }
    }
}
