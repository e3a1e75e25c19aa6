import AttestModel
import AttestSupport
import AttestVerifier
import FoundationEssentials

// A key's record is one packed string, laid out in docs/storage.md. The scripts read the same offsets.
// With a 36-byte subject it just fits Redis's 128-byte allocation, which is why the point's first byte is left out.
extension EnrolledKey {
    private enum Layout {
        static let flags = 1
        static let counter = 2..<6
        static let window = 6..<14
        static let lastUsedAt = 14..<18
        static let attestedAt = 18..<24
        static let coordinates = 24..<88
        static let subject = 88
    }

    private static let format: UInt8 = 1
    private static let revokedFlag: UInt8 = 1
    private static let riskFlag: UInt8 = 2
    private static let blockedFlag: UInt8 = 4

    /// The record of a new key, for which every counter up to `counter` counts as used.
    var record: [UInt8] {
        var flags: UInt8 = 0
        if isRevoked { flags |= Self.revokedFlag }
        if isBlocked { flags |= Self.blockedFlag }
        if risk != nil { flags |= Self.riskFlag }
        var record = [Self.format, flags]
        record.append(bigEndian: UInt64(counter), width: Layout.counter.count)
        record.append(bigEndian: .max, width: Layout.window.count)
        record.append(bigEndian: UInt64(lastUsedAt?.timeIntervalSince1970 ?? 0), width: Layout.lastUsedAt.count)
        record.append(bigEndian: UInt64(attestedAt?.unixMilliseconds ?? 0), width: Layout.attestedAt.count)
        return record + publicKey.point.dropFirst() + subject.bytes + (risk?.record ?? [])
    }

    init(record: [UInt8]) throws(StoreUnavailable) {
        let flags = record.count > Layout.flags ? record[Layout.flags] : 0
        let hasRisk = flags & Self.riskFlag != 0
        let subjectEnd = record.count - (hasRisk ? Risk.recordSize : 0)
        guard record.first == Self.format, subjectEnd > Layout.subject else {
            throw StoreUnavailable(unreadable: "key", format: record.first)
        }
        func date(_ field: Range<Int>, millisecondsPerUnit: Int64) -> Date? {
            let units = Int64(record[field].bigEndianValue)
            return units == 0 ? nil : Date(unixMilliseconds: units * millisecondsPerUnit)
        }
        // Copying one byte too many and overwriting it saves an allocation on every assertion.
        var point = Array(record[Layout.coordinates.lowerBound - 1..<Layout.coordinates.upperBound])
        point[0] = PublicKey.uncompressedPoint
        self.init(
            publicKey: PublicKey(uncheckedPoint: point),
            subject: Subject(stored: Array(record[Layout.subject..<subjectEnd])),
            attestedAt: date(Layout.attestedAt, millisecondsPerUnit: 1))
        isRevoked = flags & Self.revokedFlag != 0
        isBlocked = flags & Self.blockedFlag != 0
        counter = UInt32(record[Layout.counter].bigEndianValue)
        lastUsedAt = date(Layout.lastUsedAt, millisecondsPerUnit: 1000)
        risk = hasRisk ? Risk(record: record[subjectEnd...]) : nil
    }
}

extension Risk {
    private static let metricSize = 4
    private static let timeSize = 6
    static let recordSize = metricSize + timeSize

    init(record: ArraySlice<UInt8>) {
        self.init(
            metric: UInt32(record.prefix(Self.metricSize).bigEndianValue),
            reportedAt: Date(unixMilliseconds: Int64(record.dropFirst(Self.metricSize).bigEndianValue)))
    }

    var record: [UInt8] {
        var record: [UInt8] = []
        record.append(bigEndian: UInt64(metric), width: Self.metricSize)
        record.append(bigEndian: UInt64(clamping: reportedAt.unixMilliseconds), width: Self.timeSize)
        return record
    }
}
