import AttestCrypto
import AttestSupport
import AttestVerifier

/// A receipt with Apple's certificates cut out. They are over half of its bytes, and the same in millions of others.
struct PackedReceipt {
    private static let format: UInt8 = 1
    private static let digestLength = 16

    /// Each offset is into the receipt as it was when that cut was made.
    private var cuts: [(offset: Int, digest: [UInt8])] = []
    private var remainder: [UInt8]

    /// Only certificates that were verified are shared, so a device cannot fill Redis with its own.
    init(_ receipt: [UInt8], sharing certificates: [[UInt8]]) {
        remainder = receipt
        for certificate in certificates {
            guard let offset = remainder.offset(of: certificate) else { continue }
            remainder.removeSubrange(offset..<offset + certificate.count)
            cuts.append((offset, Self.digest(of: certificate)))
        }
    }

    init(record: [UInt8]) throws(StoreUnavailable) {
        let unreadable = StoreUnavailable(unreadable: "receipt", format: record.first)
        var rest = record[...]
        let format = rest.popFirst()
        guard format == Self.format, let count = rest.popFirst() else { throw unreadable }
        for _ in 0..<count {
            guard let offset = rest.take(2), let digest = rest.take(Self.digestLength) else { throw unreadable }
            cuts.append((Int(offset.bigEndianValue), Array(digest)))
        }
        remainder = Array(rest)
    }

    static func digest(of certificate: [UInt8]) -> [UInt8] {
        Array(sha256(certificate).prefix(digestLength))
    }

    /// How a shared certificate is stored.
    static func record(ofCertificate certificate: [UInt8]) -> [UInt8] {
        [format] + certificate
    }

    var digests: [[UInt8]] {
        cuts.map(\.digest)
    }

    var record: [UInt8] {
        var record = [Self.format, UInt8(cuts.count)]
        for cut in cuts {
            record.append(bigEndian: UInt64(cut.offset), width: 2)
            record += cut.digest
        }
        return record + remainder
    }

    /// The original bytes. `certificateRecord` gives the stored certificate that has a digest.
    func restored(using certificateRecord: ([UInt8]) throws(StoreUnavailable) -> [UInt8]?) throws(StoreUnavailable)
        -> [UInt8]
    {
        var receipt = remainder
        for cut in cuts.reversed() {
            let record = try certificateRecord(cut.digest)
            guard let record, record.first == Self.format, cut.offset <= receipt.count else {
                throw StoreUnavailable(unreadable: "receipt's certificate", format: record?.first)
            }
            receipt.insert(contentsOf: record.dropFirst(), at: cut.offset)
        }
        return receipt
    }
}
