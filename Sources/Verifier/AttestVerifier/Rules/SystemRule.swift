import AttestSupport

/// The version of an operating system, such as 17.4.1. Versions compare by number, so 17.10 is above 17.9.
public struct OSVersion: Comparable, Sendable, CustomStringConvertible {
    private static let maxLength = 32

    /// The version as it was written.
    public let description: String
    /// Without zeros at the end, so that 17 equals 17.0.
    private let numbers: [UInt32]

    /// Returns nil unless the text is whole numbers with dots between them.
    public init?(_ text: String) {
        guard text.utf8.count <= Self.maxLength else { return nil }
        var numbers: [UInt32] = []
        for part in text.utf8.split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false) {
            guard part.allSatisfy(\.isDigit), let number = UInt32(String(decoding: part, as: UTF8.self)) else {
                return nil
            }
            numbers.append(number)
        }
        while numbers.last == 0 { numbers.removeLast() }
        self.numbers = numbers
        description = text
    }

    /// A missing number counts as 0, so 17 equals 17.0.
    public static func == (left: OSVersion, right: OSVersion) -> Bool {
        left.numbers == right.numbers
    }

    /// Versions are compared number by number.
    public static func < (left: OSVersion, right: OSVersion) -> Bool {
        left.numbers.lexicographicallyPrecedes(right.numbers)
    }
}

extension Certificate {
    /// The device asks Apple to put its version into the certificate, so one that is missing counts as too old.
    func checkSystem(isAtLeast floor: OSVersion?) throws(Rejection) {
        guard let floor else { return }
        let named = DeviceSystem(certifiedBy: self).osVersion
        guard let version = named.flatMap(OSVersion.init), version >= floor else {
            throw Rejection(
                .systemNotAllowed, of: "system version", expected: "\(floor) or later",
                seen: named.map { quoted($0, limit: 32) } ?? "none")
        }
    }
}
