extension ArraySlice<UInt8> {
    /// The value of at most eight bytes, most significant first.
    package var bigEndianValue: UInt64 {
        reduce(0) { $0 << 8 | UInt64($1) }
    }

    /// Removes and returns the next `length` bytes, or changes nothing if there are fewer.
    @inlinable package mutating func take(_ length: Int) -> ArraySlice<UInt8>? {
        guard length >= 0, length <= count else { return nil }
        let split = startIndex + length
        defer { self = self[split...] }
        return self[..<split]
    }
}

extension [UInt8] {
    /// Appends the low `width` bytes of `value`, most significant first.
    package mutating func append(bigEndian value: UInt64, width: Int) {
        Swift.withUnsafeBytes(of: value.bigEndian) {
            append(contentsOf: UnsafeRawBufferPointer(rebasing: $0.suffix(width)))
        }
    }
}
