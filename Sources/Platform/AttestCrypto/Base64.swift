import AttestSupport
import CAttestOpenSSL

/// Base64 as people and platforms write it.
package enum Base64 {
    private static let padding = UInt8(ascii: "=")
    /// No digit has this bit.
    private static let strayMark: UInt8 = 0x80

    /// For each byte, the same digit in the standard alphabet, or the mark.
    private static let standardDigits: [UInt8] = (0...255).map { (byte: UInt8) in
        switch Unicode.Scalar(byte) {
        case "A"..."Z", "a"..."z", "0"..."9", "+", "/": byte
        case "-": UInt8(ascii: "+")
        case "_": UInt8(ascii: "/")
        default: strayMark
        }
    }

    /// The standard alphabet, padded.
    package static func encode(_ bytes: [UInt8]) -> String {
        withStandardText(of: bytes) { String(decoding: $0, as: UTF8.self) }
    }

    /// Appends the URL alphabet, unpadded.
    package static func appendForURL(_ bytes: [UInt8], to output: inout [UInt8]) {
        withStandardText(of: bytes) { text in
            // The two digits that differ, "+" and "/", are the only ones that come before "0" in ASCII.
            for index in text.indices where text[index] < UInt8(ascii: "0") {
                text[index] = text[index] == UInt8(ascii: "+") ? UInt8(ascii: "-") : UInt8(ascii: "_")
            }
            output += UnsafeRawBufferPointer(start: text.baseAddress, count: (bytes.count * 4 + 2) / 3)
        }
    }

    /// Reads either alphabet, padded or not, and ignores white space.
    package static func decode(_ text: [UInt8]) -> [UInt8]? {
        decodeUnbroken(text) ?? decodeUnbroken(text.filter { !$0.isBlank })
    }

    /// Reads only what `appendForURL` writes, so that no bytes have two spellings.
    package static func decodeStrictlyForURL(_ text: [UInt8]) -> [UInt8]? {
        guard let bytes = decodeUnbroken(text) else { return nil }
        var spelling: [UInt8] = []
        appendForURL(bytes, to: &spelling)
        return spelling == text ? bytes : nil
    }

    private static func decodeUnbroken(_ text: [UInt8]) -> [UInt8]? {
        var digits = text.count
        while digits > 0, text[digits - 1] == padding { digits -= 1 }
        let padded = (digits + 3) / 4 * 4
        guard digits % 4 != 1, text.count <= padded else { return nil }
        return withUnsafeTemporaryAllocation(of: UInt8.self, capacity: padded) { standard in
            guard copy(digits, digitsOf: text, into: standard) else { return nil }
            for index in digits..<padded { standard[index] = padding }
            var bytes = [UInt8](zeros: padded / 4 * 3)
            EVP_DecodeBlock(&bytes, standard.baseAddress, Int32(padded))
            for _ in digits..<padded { bytes.removeLast() }
            return bytes
        }
    }

    /// Copies digits in the standard alphabet, which is all that OpenSSL reads. Returns false if a byte is no digit.
    private static func copy(_ count: Int, digitsOf text: [UInt8], into standard: UnsafeMutableBufferPointer<UInt8>)
        -> Bool
    {
        standardDigits.withUnsafeBufferPointer { table in
            text.withUnsafeBufferPointer { text in
                var allBits: UInt8 = 0
                for index in 0..<count {
                    let digit = table[Int(text[index])]
                    standard[index] = digit
                    allBits |= digit
                }
                return allBits & strayMark == 0
            }
        }
    }

    private static func withStandardText<Value>(
        of bytes: [UInt8], _ body: (UnsafeMutableBufferPointer<UInt8>) -> Value
    ) -> Value {
        withUnsafeTemporaryAllocation(of: UInt8.self, capacity: (bytes.count + 2) / 3 * 4 + 1) { text in
            let count = Int(EVP_EncodeBlock(text.baseAddress, bytes, Int32(bytes.count)))
            return body(UnsafeMutableBufferPointer(rebasing: text[..<count]))
        }
    }
}
