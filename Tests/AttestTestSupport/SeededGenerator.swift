/// SplitMix64, so that a property test sees the same cases on every run.
package struct SeededGenerator: RandomNumberGenerator {
    private var state: UInt64

    package init(seed: UInt64) {
        state = seed
    }

    package mutating func next() -> UInt64 {
        state &+= 0x9E37_79B9_7F4A_7C15
        var mixed = (state ^ state >> 30) &* 0xBF58_476D_1CE4_E5B9
        mixed = (mixed ^ mixed >> 27) &* 0x94D0_49BB_1331_11EB
        return mixed ^ mixed >> 31
    }

    package mutating func number(in range: ClosedRange<Int>) -> Int {
        Int.random(in: range, using: &self)
    }

    package mutating func bytes(count range: ClosedRange<Int>) -> [UInt8] {
        (0..<number(in: range)).map { _ in UInt8(truncatingIfNeeded: next()) }
    }

    /// `bytes` with one bit flipped, or one stretch removed, replaced or inserted.
    package mutating func damaged(_ bytes: [UInt8]) -> [UInt8] {
        var result = bytes
        let start = number(in: 0...bytes.count - 1)
        let stretch = start..<min(bytes.count, start + number(in: 1...8))
        switch number(in: 0...3) {
        case 0: result[start] ^= 1 << number(in: 0...7)
        case 1: result.removeSubrange(stretch)
        case 2: result.replaceSubrange(stretch, with: bytes[stretch].map { ~$0 })
        default: result.insert(contentsOf: self.bytes(count: 1...8), at: start)
        }
        return result
    }
}
