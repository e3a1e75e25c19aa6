#if canImport(FoundationEssentials)
    package import FoundationEssentials
    import Glibc
#else
    package import Foundation
#endif

extension Date {
    /// The start of the year 0 and the end of the year 9999, in Unix time.
    private static let firstSecond: Double = -62_167_219_200
    private static let lastSecond: Double = 253_402_300_799

    /// Reads an instant such as `2026-04-21T18:13:12.153Z`. Unlike Foundation's parser, it refuses 30 February.
    package init?(rfc3339 text: some Collection<UInt8>) {
        var scanner = TimeScanner(rest: Array(text.prefix(64))[...])
        guard let year = scanner.number(4), scanner.skip("-"), let month = scanner.number(2), scanner.skip("-"),
            let day = scanner.number(2), scanner.skip("Tt "), let hour = scanner.number(2), scanner.skip(":"),
            let minute = scanner.number(2), scanner.skip(":"), let second = scanner.number(2),
            let fraction = scanner.fraction(), let offset = scanner.zoneOffset(), scanner.rest.isEmpty,
            (1...12).contains(month), hour < 24, minute < 60, second < 60
        else { return nil }
        var parts = tm()
        parts.tm_year = year - 1900
        parts.tm_mon = month - 1
        parts.tm_mday = day
        parts.tm_hour = hour
        parts.tm_min = minute
        parts.tm_sec = second
        let seconds = timegm(&parts)
        guard parts.tm_mday == day else { return nil }
        self.init(timeIntervalSince1970: Double(seconds - Int(offset)) + fraction)
    }

    /// In UTC, to the second. A time outside the years that have four digits is written as the nearest one inside.
    package var rfc3339: String {
        // Foundation changes to the Julian calendar before 1582, so its text would be read back as another day.
        let writable = Double.minimum(.maximum(timeIntervalSince1970, Self.firstSecond), Self.lastSecond)
        var seconds = time_t(writable.rounded(.down))
        var parts = tm()
        gmtime_r(&seconds, &parts)
        let year = zeroPadded(parts.tm_year + 1900, to: 4)
        let month = zeroPadded(parts.tm_mon + 1, to: 2)
        let day = zeroPadded(parts.tm_mday, to: 2)
        let timeOfDay = [parts.tm_hour, parts.tm_min, parts.tm_sec].map { zeroPadded($0, to: 2) }
        return "\(year)-\(month)-\(day)T\(timeOfDay.joined(separator: ":"))Z"
    }

    /// In UTC, to the millisecond.
    package var preciseRFC3339: String {
        let (seconds, milliseconds) = unixSecondsAndMilliseconds
        let wholeSecond = Date(timeIntervalSince1970: Double(seconds))
        return "\(wholeSecond.rfc3339.dropLast()).\(zeroPadded(milliseconds, to: 3))Z"
    }

    package init(unixMilliseconds: Int64) {
        self.init(timeIntervalSince1970: Double(unixMilliseconds) / 1000)
    }

    /// Rounded. It is as much of a time as attestd keeps.
    package var unixMilliseconds: Int64 {
        Int64((timeIntervalSince1970 * 1000).rounded())
    }

    package init(unixSeconds: Int) {
        self.init(timeIntervalSince1970: Double(unixSeconds))
    }

    package var unixSeconds: Int {
        Int(timeIntervalSince1970.rounded(.down))
    }

    /// `unixMilliseconds` in two parts. The milliseconds are never negative, even before 1970.
    package var unixSecondsAndMilliseconds: (seconds: Int64, milliseconds: Int64) {
        let total = unixMilliseconds
        let milliseconds = (total % 1000 + 1000) % 1000
        return ((total - milliseconds) / 1000, milliseconds)
    }
}

private struct TimeScanner {
    var rest: ArraySlice<UInt8>

    mutating func skip(_ alternatives: String) -> Bool {
        guard let next = rest.first, alternatives.utf8.contains(next) else { return false }
        rest.removeFirst()
        return true
    }

    mutating func number(_ digits: Int) -> Int32? {
        guard rest.prefix(digits).allSatisfy(\.isDigit) else { return nil }
        return rest.take(digits)?.reduce(0) { $0 * 10 + Int32($1 - UInt8(ascii: "0")) }
    }

    mutating func fraction() -> Double? {
        guard skip(".") else { return 0 }
        guard let digits = rest.take(rest.prefix(while: \.isDigit).count), !digits.isEmpty else { return nil }
        return Double("0." + String(decoding: digits, as: UTF8.self))
    }

    mutating func zoneOffset() -> Int32? {
        if skip("Zz") { return 0 }
        let sign: Int32 = rest.first == UInt8(ascii: "-") ? -1 : 1
        guard skip("+-"), let hours = number(2), skip(":"), let minutes = number(2), hours < 24, minutes < 60 else {
            return nil
        }
        return sign * (hours * 3600 + minutes * 60)
    }
}
