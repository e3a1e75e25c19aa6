import AttestCrypto
import AttestSupport
package import FoundationEssentials

/// A key with which servers authenticate their challenges.
package struct ChallengeSecret: Hashable, Sendable {
    static let recordLength = timeLength + idLength + keyLength
    private static let timeLength = 6
    private static let idLength = 3
    private static let keyLength = 32

    /// The time of its making in Unix milliseconds, then the identifier, then the key.
    let record: [UInt8]
    /// A challenge carries it in the clear, to say which secret made it.
    package let id: [UInt8]
    package let key: [UInt8]

    init(madeAt: Date) {
        var record: [UInt8] = []
        record.append(bigEndian: UInt64(madeAt.unixMilliseconds), width: Self.timeLength)
        self.init(record: record + secureRandomBytes(Self.idLength + Self.keyLength))
    }

    init(record: [UInt8]) {
        self.record = record
        id = Array(record.dropFirst(Self.timeLength).prefix(Self.idLength))
        key = Array(record.suffix(Self.keyLength))
    }

    package var madeAt: Date {
        Date(unixMilliseconds: Int64(record.prefix(Self.timeLength).bigEndianValue))
    }
}
