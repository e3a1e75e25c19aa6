import CAttestOpenSSL

/// Base64 as people and platforms write it.
package enum Base64 {
    /// The standard alphabet, padded.
    package static func encode(_ bytes: [UInt8]) -> String {
        String(decoding: standardText(bytes), as: UTF8.self)
    }

    /// The URL alphabet, unpadded, as ASCII.
    package static func encodeForURL(_ bytes: [UInt8]) -> [UInt8] {
        var text = standardText(bytes)
        text.removeLast((3 - bytes.count % 3) % 3)
        text.withUnsafeMutableBufferPointer { text in
            for index in text.indices {
                let digit = text[index]
                text[index] =
                    digit == UInt8(ascii: "+") ? UInt8(ascii: "-") : digit == UInt8(ascii: "/") ? UInt8(ascii: "_") : digit
            }
        }
        return text
    }

    /// Reads either alphabet, padded or not, and ignores white space.
    package static func decode(_ text: [UInt8]) -> [UInt8]? {
        withUnsafeTemporaryAllocation(of: UInt8.self, capacity: text.count + 3) { standard in
            guard let digits = normalize(text, into: standard), digits % 4 != 1 else { return nil }
            let padded = (digits + 3) / 4 * 4
            standard[digits..<padded].initialize(repeating: UInt8(ascii: "="))
            return [UInt8](unsafeUninitializedCapacity: padded / 4 * 3) { bytes, count in
                EVP_DecodeBlock(bytes.baseAddress, standard.baseAddress, Int32(padded))
                count = digits * 3 / 4
            }
        }
    }

    private static func standardText(_ bytes: [UInt8]) -> [UInt8] {
        [UInt8](unsafeUninitializedCapacity: (bytes.count + 2) / 3 * 4 + 1) { text, count in
            count = Int(EVP_EncodeBlock(text.baseAddress, bytes, Int32(bytes.count)))
        }
    }

    /// Copies the digits in the standard alphabet, which is all that OpenSSL reads, and returns their number.
    private static func normalize(_ text: [UInt8], into standard: UnsafeMutableBufferPointer<UInt8>) -> Int? {
        let table = standardDigits
        var digits = 0
        var padding = 0
        for byte in text {
            let digit = table[Int(byte)]
            if digit != 0, padding == 0 {
                standard[digits] = digit
                digits += 1
            } else if byte == UInt8(ascii: "="), (digits + padding) % 4 >= 2 {
                padding += 1
            } else if byte != UInt8(ascii: " "), !(0x09...0x0D).contains(byte) {
                return nil
            }
        }
        return digits
    }

    /// For each byte, the same digit in the standard alphabet, or 0.
    private static let standardDigits: [UInt8] = (0...255).map { (byte: UInt8) in
        switch Unicode.Scalar(byte) {
        case "A"..."Z", "a"..."z", "0"..."9", "+", "/": byte
        case "-": UInt8(ascii: "+")
        case "_": UInt8(ascii: "/")
        default: 0
        }
    }
}
