import AttestSupport
import FoundationEssentials

/// Which comes first in a date such as 03/04/2026.
package enum DateOrder: String, CaseIterable, Sendable {
    case dayFirst = "dmy"
    case monthFirst = "mdy"
}

extension Date {
    private static let monthNames = [
        "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
        "december",
    ]

    /// Reads RFC 3339, Unix time, and what databases and spreadsheets write. Without a zone, the time is UTC.
    ///
    /// `strptime` and `DateFormatter` must be told the format, and take 03/04/2026 one way without saying that it has two.
    /// So this only rewrites a date as RFC 3339, and refuses what is ambiguous.
    init(spelled text: String, order: DateOrder?) throws(ToolFailure) {
        let unreadable = ToolFailure("is not a date that attestd can read, such as 2026-04-21T18:13:17Z")
        if let date = Date(rfc3339: text.utf8) ?? Date(unixTime: text) {
            self = date
            return
        }
        if let last = text.utf8.split(separator: .space).last, last.first?.isUppercaseLetter == true,
            last.contains(UInt8(ascii: "/")), text.utf8.contains(UInt8(ascii: ":"))
        {
            throw ToolFailure("has its zone by name; write UTC or an offset, or give --ignore-column")
        }
        var rest = text.lowercased().utf8[...]
        let dayEnd = Self.startOfTime(in: rest) ?? rest.endIndex
        guard
            let day = try Self.day(
                in: Self.words(in: rest[..<dayEnd]), isDotted: rest[..<dayEnd].contains(UInt8(ascii: ".")), order)
        else { throw unreadable }
        rest = rest[dayEnd...]
        guard let time = rest.isEmpty ? "00:00:00Z" : Self.time(in: &rest),
            let date = Date(rfc3339: "\(day)T\(time)".utf8)
        else { throw unreadable }
        self = date
    }

    /// Seconds, milliseconds, microseconds or nanoseconds: whichever gives a year from 2001 to 2286.
    private init?(unixTime text: String) {
        guard text.utf8.allSatisfy({ $0.isDigit || $0 == UInt8(ascii: ".") }), let number = Double(text),
            let seconds = [1, 1e3, 1e6, 1e9].map({ number / $0 }).first(where: { $0 == 0 || (1e9..<1e10).contains($0) })
        else { return nil }
        self.init(timeIntervalSince1970: seconds)
    }

    /// The digits before the first colon.
    private static func startOfTime(in text: Substring.UTF8View) -> String.Index? {
        guard let colon = text.firstIndex(of: UInt8(ascii: ":")) else { return nil }
        return text[..<colon].lastIndex { !$0.isDigit }.map(text.index(after:))
    }

    /// Runs of digits and runs of letters.
    private static func words(in text: Substring.UTF8View) -> [String] {
        var words: [[UInt8]] = [[]]
        for byte in text {
            let isWord = byte.isDigit || byte.isLowercaseLetter
            if !isWord || words[words.count - 1].last?.isDigit == !byte.isDigit { words.append([]) }
            if isWord { words[words.count - 1].append(byte) }
        }
        return words.filter { !$0.isEmpty }.map { String(decoding: $0, as: UTF8.self) }
    }

    /// As `YYYY-MM-DD`.
    private static func day(in words: [String], isDotted: Bool, _ order: DateOrder?) throws(ToolFailure) -> String? {
        let fillers = ["t", "at", "st", "nd", "rd", "th"]
        let weekdays = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
        var parts = words.filter { !fillers.contains($0) && !weekdays.contains(String($0.prefix(3))) }
        if parts.count == 1, parts[0].count == 8 {
            parts = [String(parts[0].prefix(4)), String(parts[0].dropFirst(4).prefix(2)), String(parts[0].suffix(2))]
        }
        guard parts.count == 3 else { return nil }
        let isYearFirst = parts[0].count == 4
        let year = parts.remove(at: isYearFirst ? 0 : 2)
        let named = parts.map { word in monthNames.firstIndex { word.count >= 3 && $0.hasPrefix(word) }.map { $0 + 1 } }
        guard let first = named[0] ?? Int(parts[0]), let second = named[1] ?? Int(parts[1]) else { return nil }
        guard year.count == 4 else { throw ToolFailure("needs a year of four digits") }
        let isMonthFirst: Bool
        if named != [nil, nil] || isYearFirst {
            isMonthFirst = named[1] == nil
        } else if let order {
            isMonthFirst = order == .monthFirst
        } else if isDotted || first > 12 || second > 12 || first == second {
            isMonthFirst = second > 12
        } else {
            throw ToolFailure("could have the day or the month first; give --date-order dmy or mdy")
        }
        return "\(year)-\(twoDigits(isMonthFirst ? first : second))-\(twoDigits(isMonthFirst ? second : first))"
    }

    /// As RFC 3339 has it after the T.
    private static func time(in rest: inout Substring.UTF8View) -> String? {
        func take(while isWanted: (UInt8) -> Bool) -> String {
            let taken = rest.prefix(while: isWanted)
            rest = rest[taken.endIndex...]
            return String(decoding: taken, as: UTF8.self)
        }
        let clock = take { $0.isDigit || ":.,".utf8.contains($0) }.replacing(",", with: ".").split(separator: ":")
        let labels = words(in: take { !"+-".utf8.contains($0) }.utf8[...])
        let offset = take { $0.isDigit || "+-:".utf8.contains($0) }.filter { $0 != ":" }
        guard (2...3).contains(clock.count), var hour = Int(clock[0]), [0, 3, 5].contains(offset.count),
            labels.allSatisfy(["am", "pm", "z", "utc", "gmt"].contains), !rest.contains(where: \.isDigit)
        else { return nil }
        if labels.contains("am") || labels.contains("pm") {
            guard (1...12).contains(hour) else { return nil }
            hour = hour % 12 + (labels.contains("pm") ? 12 : 0)
        }
        let zone = offset.isEmpty ? "Z" : "\(offset.prefix(3)):\(offset.count == 5 ? offset.suffix(2) : "00")"
        return "\(twoDigits(hour)):\(clock[1]):\(clock.count == 3 ? clock[2] : "00")\(zone)"
    }

    private static func twoDigits(_ number: Int) -> String {
        number < 10 ? "0\(number)" : "\(number)"
    }
}
