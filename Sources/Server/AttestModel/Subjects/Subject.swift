import AttestSupport

/// The backend's identifier for an account or an installation.
///
/// It is 1 to 256 bytes of UTF-8 without control characters. It stays as bytes, because `String` would treat
/// canonically equivalent subjects as one.
package struct Subject: Hashable, Sendable {
    package struct Invalid: Error, CustomStringConvertible {
        package let description: String
    }

    package let bytes: [UInt8]

    package var text: String {
        String(decoding: bytes, as: UTF8.self)
    }

    package init(_ bytes: [UInt8]) throws(Invalid) {
        guard (1...256).contains(bytes.count) else {
            throw Invalid(description: "subject must have 1 to 256 bytes, and has \(bytes.count)")
        }
        self.bytes = bytes
        if bytes.allSatisfy(\.isPrintable) { return }
        guard let text = String(validating: bytes, as: UTF8.self) else {
            throw Invalid(description: "subject \(quoted(bytes)) is not UTF-8")
        }
        guard !text.unicodeScalars.contains(where: { $0.properties.generalCategory == .control }) else {
            throw Invalid(description: "subject \(quoted(bytes)) has a control character")
        }
    }

    /// For bytes that were checked before they were stored.
    package init(stored bytes: [UInt8]) {
        self.bytes = bytes
    }
}

extension Subject {
    private static let uuidLength = 36
    private static let installationPrefix = Array("installation:".utf8)

    /// `installation:` and the UUID in lower case, or nil if the text is no UUID.
    package init?(installation uuid: [UInt8]) {
        guard uuid.count == Self.uuidLength else { return nil }
        for (position, byte) in uuid.enumerated() {
            let isHyphen = position == 8 || position == 13 || position == 18 || position == 23
            guard isHyphen ? byte == UInt8(ascii: "-") : byte.isHexDigit else { return nil }
        }
        let hasCapitals = uuid.contains { $0.isUppercaseLetter }
        self.init(stored: Self.installationPrefix + (hasCapitals ? uuid.map(\.lowercased) : uuid))
    }
}
