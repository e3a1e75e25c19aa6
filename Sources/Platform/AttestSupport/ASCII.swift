#if canImport(Glibc)
    import Glibc
#else
    import Darwin
#endif

// What is marked inlinable here runs for each byte or header of a request, where a call would cost more than the work.

extension UInt8 {
    package static let lineFeed: UInt8 = 0x0A
    package static let carriageReturn: UInt8 = 0x0D
    package static let space: UInt8 = 0x20

    /// A space, a tab or any of ASCII's line breaks.
    package var isBlank: Bool {
        self == .space || (0x09...0x0D).contains(self)
    }

    @inlinable package var isDigit: Bool {
        (UInt8(ascii: "0")...UInt8(ascii: "9")).contains(self)
    }

    /// A visible ASCII character or a space.
    @inlinable package var isPrintable: Bool {
        (0x20...0x7E).contains(self)
    }

    /// Printable, and not a space.
    package var isVisible: Bool {
        (0x21...0x7E).contains(self)
    }

    @inlinable package var lowercased: UInt8 {
        isUppercaseLetter ? self &+ (UInt8(ascii: "a") - UInt8(ascii: "A")) : self
    }

    @inlinable package var uppercased: UInt8 {
        isLowercaseLetter ? self - (UInt8(ascii: "a") - UInt8(ascii: "A")) : self
    }

    @inlinable package var isHexDigit: Bool {
        isDigit || (UInt8(ascii: "a")...UInt8(ascii: "f")).contains(lowercased)
    }

    @inlinable package var isLowercaseLetter: Bool {
        (UInt8(ascii: "a")...UInt8(ascii: "z")).contains(self)
    }

    @inlinable package var isUppercaseLetter: Bool {
        (UInt8(ascii: "A")...UInt8(ascii: "Z")).contains(self)
    }
}

extension UnsafeRawBufferPointer {
    /// Compares with a literal without making a `String`.
    @inlinable package func equals(_ literal: StaticString) -> Bool {
        count == literal.utf8CodeUnitCount && hasBytes(of: literal)
    }

    /// Compares a header's name with a literal in lower case.
    @inlinable package func equalsIgnoringCase(_ literal: StaticString) -> Bool {
        count == literal.utf8CodeUnitCount && hasLetters(of: literal)
    }

    @usableFromInline func hasBytes(of literal: StaticString) -> Bool {
        baseAddress.map { memcmp($0, literal.utf8Start, count) == 0 } ?? true
    }

    @usableFromInline func hasLetters(of literal: StaticString) -> Bool {
        // The loop has no exit, so the compiler makes it take many bytes at a time.
        let wanted = literal.utf8Start
        var differences: UInt8 = 0
        for index in indices { differences |= self[index].lowercased ^ wanted[index] }
        return differences == 0
    }
}

extension ArraySlice<UInt8> {
    package func equals(_ literal: StaticString) -> Bool {
        withUnsafeBytes { $0.equals(literal) }
    }
}

extension StringProtocol {
    /// Without white space at either end.
    package var trimmed: String {
        String(String(drop(while: \.isWhitespace).reversed().drop(while: \.isWhitespace)).reversed())
    }
}

/// Turns a Swift name such as `notFound` into `NOT_FOUND`.
package func upperSnakeCase(_ name: String) -> String {
    name.map { $0.isUppercase ? "_\($0)" : $0.uppercased() }.joined()
}
