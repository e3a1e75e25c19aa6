/// Encodes the percent sign and all but printable ASCII, as a `grpc-message` header needs.
package func percentEncoded(_ text: String) -> String {
    percentEncoded(Array(text.utf8)) { $0.isPrintable && $0 != UInt8(ascii: "%") }
}

/// Encodes every byte that is not to be kept.
package func percentEncoded(_ bytes: [UInt8], keeping isKept: (UInt8) -> Bool) -> String {
    if bytes.allSatisfy(isKept) { return String(decoding: bytes, as: UTF8.self) }
    var result = ""
    for byte in bytes {
        if isKept(byte) {
            result.unicodeScalars.append(Unicode.Scalar(byte))
        } else {
            result += "%" + hex([byte]).uppercased()
        }
    }
    return result
}

/// Decodes `%XX`, and leaves any other percent sign as it is.
package func percentDecoded(_ text: some Collection<UInt8>) -> String {
    var rest = Array(text)[...]
    guard rest.contains(UInt8(ascii: "%")) else { return String(decoding: rest, as: UTF8.self) }
    var bytes: [UInt8] = []
    while let byte = rest.popFirst() {
        let digits = rest.prefix(2).compactMap { Character(Unicode.Scalar($0)).hexDigitValue }
        if byte == UInt8(ascii: "%"), digits.count == 2 {
            bytes.append(UInt8(digits[0] << 4 | digits[1]))
            rest.removeFirst(2)
        } else {
            bytes.append(byte)
        }
    }
    return String(decoding: bytes, as: UTF8.self)
}
