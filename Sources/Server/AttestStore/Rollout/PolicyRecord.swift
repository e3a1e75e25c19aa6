import AttestModel
import AttestSupport
import FoundationEssentials

// A policy's record is a version, flags, and then 8-byte numbers, as docs/reference/storage.md lists them.
// A server refuses a record of any other length, and two releases share Redis in an upgrade, so a new field needs a spare flag or a record of its own.
extension Policy {
    /// Where the policy's own version is, which `PolicyStore` compares.
    static let versionInRecord = 2..<10

    private static let format: UInt8 = 1
    private static let allowsUnsupportedFlag: UInt8 = 1
    private static let failsOpenFlag: UInt8 = 2
    private static let numberSize = 8
    private static let lengthWithoutRamp = 2 + 7 * numberSize
    private static let lengthWithRamp = lengthWithoutRamp + 4 * numberSize

    var record: [UInt8] {
        var flags: UInt8 = 0
        if allowsUnsupported { flags |= Self.allowsUnsupportedFlag }
        if failsOpen { flags |= Self.failsOpenFlag }
        let rates = [admissionsPerSecond, admissionsPerSubjectPerHour, assertionsPerKeyPerMinute].map(UInt64.init)
        var reals = [admitPercent, enforcePercent, updatedAt?.timeIntervalSince1970 ?? 0]
        if let ramp {
            reals += [ramp.startPercent, ramp.startedAt.timeIntervalSince1970]
            reals += [ramp.targetPercent, ramp.endsAt.timeIntervalSince1970]
        }
        var record = [Self.format, flags]
        for number in [version] + rates + reals.map(\.bitPattern) {
            record.append(bigEndian: number, width: Self.numberSize)
        }
        return record
    }

    init(record: [UInt8]) throws(StoreUnavailable) {
        guard record.first == Self.format, [Self.lengthWithoutRamp, Self.lengthWithRamp].contains(record.count) else {
            throw StoreUnavailable(unreadable: "policy", format: record.first)
        }
        let flags = record[1]
        var rest = record[Self.versionInRecord.lowerBound...]
        func nextInteger() -> UInt64 { rest.take(Self.numberSize)?.bigEndianValue ?? 0 }
        func nextReal() -> Double { Double(bitPattern: nextInteger()) }
        func nextDate() -> Date { Date(timeIntervalSince1970: nextReal()) }

        self.init()
        allowsUnsupported = flags & Self.allowsUnsupportedFlag != 0
        failsOpen = flags & Self.failsOpenFlag != 0
        version = nextInteger()
        admissionsPerSecond = UInt32(clamping: nextInteger())
        admissionsPerSubjectPerHour = UInt32(clamping: nextInteger())
        assertionsPerKeyPerMinute = UInt32(clamping: nextInteger())
        admitPercent = nextReal()
        enforcePercent = nextReal()
        updatedAt = nextDate()
        if record.count == Self.lengthWithRamp {
            ramp = Ramp(startPercent: nextReal(), startedAt: nextDate(), targetPercent: nextReal(), endsAt: nextDate())
        }
    }
}
