import AttestSupport
package import FoundationEssentials

/// A calendar month in UTC, which is all that Apple says of when bits changed.
package struct Month: Equatable, Sendable, CustomStringConvertible {
    package let description: String
    private let ordinal: Int

    /// Reads `YYYY-MM`.
    package init?(_ text: String) {
        guard Date(rfc3339: "\(text)-01T00:00:00Z".utf8) != nil, let year = Int(text.prefix(4)),
            let month = Int(text.suffix(2))
        else { return nil }
        description = text
        ordinal = year * 12 + month
    }

    func monthsPassed(at now: Date) -> Int {
        (Month(String(now.rfc3339.prefix(7)))?.ordinal ?? ordinal) - ordinal
    }
}

/// What Apple keeps for a device, for all apps of a team.
package struct DeviceBits: Equatable, Sendable {
    package var bit0 = false
    package var bit1 = false
    /// Nil if they were never set.
    package var lastUpdate: Month?

    package init(bit0: Bool = false, bit1: Bool = false, lastUpdate: Month? = nil) {
        self.bit0 = bit0
        self.bit1 = bit1
        self.lastUpdate = lastUpdate
    }

    /// With `months` of 0, never.
    package func haveLapsed(afterMonths months: UInt32, at now: Date) -> Bool {
        months > 0 && lastUpdate.map { $0.monthsPassed(at: now) >= months } == true
    }
}
