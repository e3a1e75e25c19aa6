/// Lower-case hexadecimal, cut short after `limit` bytes.
package func hex(_ bytes: some Collection<UInt8>, limit: Int = 96) -> String {
    var text: [UInt8] = []
    text.append(hexOf: Array(bytes.prefix(limit)))
    let digits = String(decoding: text, as: UTF8.self)
    return bytes.count > limit ? "\(digits)... (\(bytes.count) bytes)" : digits
}

extension [UInt8] {
    /// Appends lower-case hexadecimal. The standard library has none for bytes, and every signed request needs it.
    package mutating func append(hexOf bytes: [UInt8]) {
        let digits: StaticString = "0123456789abcdef"
        withUnsafeTemporaryAllocation(of: UInt8.self, capacity: 2 * bytes.count) { text in
            for (index, byte) in bytes.enumerated() {
                text[2 * index] = digits.utf8Start[Int(byte >> 4)]
                text[2 * index + 1] = digits.utf8Start[Int(byte & 0x0F)]
            }
            self += UnsafeRawBufferPointer(start: text.baseAddress, count: 2 * bytes.count)
        }
    }
}

/// Reads digits of either case, and skips white space and colons between them.
package func bytes(fromHex text: some Collection<UInt8>) -> [UInt8]? {
    var bytes: [UInt8] = []
    var high: UInt8?
    for byte in text where byte > .space && byte != UInt8(ascii: ":") {
        guard byte < 0x80, let digit = Character(Unicode.Scalar(byte)).hexDigitValue.map(UInt8.init) else { return nil }
        if let first = high {
            bytes.append(first << 4 | digit)
            high = nil
        } else {
            high = digit
        }
    }
    return high == nil ? bytes : nil
}
