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
    String(decoding: percentDecodedBytes(Array(text)), as: UTF8.self)
}

package func percentDecodedBytes(_ text: [UInt8]) -> [UInt8] {
    guard text.contains(UInt8(ascii: "%")) else { return text }
    var bytes: [UInt8] = []
    bytes.reserveCapacity(text.count)
    var position = 0
    while position < text.count {
        if text[position] == UInt8(ascii: "%"), position + 2 < text.count, let high = text[position + 1].hexValue,
            let low = text[position + 2].hexValue
        {
            bytes.append(high << 4 | low)
            position += 3
        } else {
            bytes.append(text[position])
            position += 1
        }
    }
    return bytes
}

extension UInt8 {
    fileprivate var hexValue: UInt8? {
        guard isHexDigit else { return nil }
        return isDigit ? self - UInt8(ascii: "0") : lowercased - UInt8(ascii: "a") + 10
    }
}
