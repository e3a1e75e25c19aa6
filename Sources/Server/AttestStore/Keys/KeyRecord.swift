import AttestModel
import AttestSupport
import AttestVerifier
import FoundationEssentials

extension EnrolledKey {
    private typealias Layout = KeyLayout

    /// The record of a new key, for which every counter up to `counter` counts as used.
    var record: [UInt8] {
        var flags: UInt8 = 0
        if isRevoked { flags |= Layout.Flag.revoked }
        if isBlocked { flags |= Layout.Flag.blocked }
        if risk != nil { flags |= Layout.Flag.hasRisk }
        if lastUsedAt == nil, importedAt != nil { flags |= Layout.Flag.isUseUnknown }
        let activeAt = lastUsedAt ?? importedAt
        var record = [Layout.format, flags]
        record.append(bigEndian: UInt64(counter), width: Layout.counter.count)
        record.append(bigEndian: .max, width: Layout.window.count)
        record.append(bigEndian: UInt64(activeAt?.timeIntervalSince1970 ?? 0), width: Layout.lastUsedAt.count)
        record.append(bigEndian: UInt64(attestedAt?.unixMilliseconds ?? 0), width: Layout.attestedAt.count)
        return record + publicKey.point.dropFirst() + subject.bytes + (risk?.record ?? [])
    }

    init(record: [UInt8]) throws(StoreUnavailable) {
        let flags = record.count > Layout.flags ? record[Layout.flags] : 0
        let hasRisk = flags & Layout.Flag.hasRisk != 0
        let subjectEnd = record.count - (hasRisk ? Risk.recordSize : 0)
        guard record.first == Layout.format, subjectEnd > Layout.subject else {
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
        isRevoked = flags & Layout.Flag.revoked != 0
        isBlocked = flags & Layout.Flag.blocked != 0
        counter = UInt32(record[Layout.counter].bigEndianValue)
        let activeAt = date(Layout.lastUsedAt, millisecondsPerUnit: 1000)
        if flags & Layout.Flag.isUseUnknown == 0 { lastUsedAt = activeAt } else { importedAt = activeAt }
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
