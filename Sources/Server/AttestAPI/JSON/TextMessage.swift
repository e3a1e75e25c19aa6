import AttestSupport
import FoundationEssentials

/// A message such as `BoolValue`, which JSON writes as its one field.
func isWrapper(_ type: String) -> Bool {
    type.hasPrefix("google.protobuf.") && type.hasSuffix("Value")
}

/// The well-known messages that JSON writes as a string.
enum TextMessage: String {
    case timestamp = "google.protobuf.Timestamp"
    case duration = "google.protobuf.Duration"
    case fieldMask = "google.protobuf.FieldMask"

    private static let maxLength = 1024
    private static let digitsOfNanos = 9
    private static let lengthOfTimeBeforeFraction = "2026-04-21T18:13:17".utf8.count
    private static let dot = UInt8(ascii: ".")
    private static let underscore = UInt8(ascii: "_")

    var expectation: String {
        switch self {
        case .timestamp: "an RFC 3339 time, such as \"2026-04-21T18:13:17Z\""
        case .duration: "seconds with an s, such as \"90.5s\""
        case .fieldMask: "names with commas between them, such as \"enforcePercent,failOpen\""
        }
    }

    func encoded(from text: [UInt8]) -> [UInt8]? {
        guard text.count <= Self.maxLength, text.allSatisfy(\.isPrintable) else { return nil }
        switch self {
        case .fieldMask:
            let paths = text.split(separator: UInt8(ascii: ",")).map { path in
                path.flatMap { $0.isUppercaseLetter ? [Self.underscore, $0.lowercased] : [$0] }
            }
            return paths.flatMap { WireValue.bytes($0).encoded(as: 1) }
        case .timestamp:
            if let point = text.firstIndex(of: Self.dot), point != Self.lengthOfTimeBeforeFraction { return nil }
            guard let (whole, nanos) = Self.withoutFraction(text), let date = Date(rfc3339: whole) else { return nil }
            return Self.encoded(seconds: Int64(date.timeIntervalSince1970), nanos: nanos)
        case .duration:
            guard text.last == UInt8(ascii: "s"), let (whole, nanos) = Self.withoutFraction(text),
                let seconds = Int64(String(decoding: whole.dropLast(), as: UTF8.self))
            else { return nil }
            return Self.encoded(seconds: seconds, nanos: text.first == UInt8(ascii: "-") ? -nanos : nanos)
        }
    }

    func text(of fields: [UInt64: [WireValue]]) -> String {
        let seconds = Int64(bitPattern: fields[1]?.last?.number ?? 0)
        let nanos = Int32(truncatingIfNeeded: fields[2]?.last?.number ?? 0)
        switch self {
        case .fieldMask:
            return (fields[1] ?? []).map { Self.camelCase($0.content) }.joined(separator: ",")
        case .timestamp:
            return Date(timeIntervalSince1970: Double(seconds)).rfc3339.dropLast() + Self.fraction(nanos) + "Z"
        case .duration:
            return "\(seconds < 0 || nanos < 0 ? "-" : "")\(seconds.magnitude)\(Self.fraction(nanos))s"
        }
    }

    private static func encoded(seconds: Int64, nanos: Int64) -> [UInt8] {
        WireValue.varint(UInt64(bitPattern: seconds)).encoded(as: 1)
            + WireValue.varint(UInt64(bitPattern: nanos)).encoded(as: 2)
    }

    /// The fraction is read apart, since a `Double` has no room for nanoseconds.
    private static func withoutFraction(_ text: [UInt8]) -> (rest: [UInt8], nanos: Int64)? {
        guard let point = text.firstIndex(of: dot) else { return (text, 0) }
        guard text[..<point].last?.isDigit == true else { return nil }
        let digits = text[(point + 1)...].prefix(while: \.isDigit)
        guard (1...digitsOfNanos).contains(digits.count), !text[digits.endIndex...].contains(dot) else { return nil }
        let padded =
            String(decoding: digits, as: UTF8.self) + String(repeating: "0", count: digitsOfNanos - digits.count)
        return Int64(padded).map { (Array(text[..<point] + text[digits.endIndex...]), $0) }
    }

    /// It has no digits, or three, six or nine.
    private static func fraction(_ nanos: Int32) -> String {
        var digits = zeroPadded(nanos.magnitude, to: digitsOfNanos)
        while digits.hasSuffix("000") { digits.removeLast(3) }
        return digits.isEmpty ? "" : ".\(digits)"
    }

    private static func camelCase(_ path: [UInt8]) -> String {
        let words = path.split(separator: underscore)
        let later = words.dropFirst().flatMap { $0.prefix(1).map(\.uppercased) + $0.dropFirst() }
        return String(decoding: (words.first ?? []) + later, as: UTF8.self)
    }
}
