/// Object identifiers, as the content bytes of their DER form.
package enum OID {
    package static let commonName = encode(2, 5, 4, 3)
    package static let nameConstraints = encode(2, 5, 29, 30)
    package static let ecPublicKey = encode(1, 2, 840, 10045, 2, 1)
    package static let p256 = encode(1, 2, 840, 10045, 3, 1, 7)
    package static let data = encode(1, 2, 840, 113_549, 1, 7, 1)
    package static let signedData = encode(1, 2, 840, 113_549, 1, 7, 2)

    package static let appleNonce = apple(8, 2)
    package static let appleKeyDescription = apple(8, 5)
    package static let appleAccessControl = apple(8, 6)
    package static let appleSystem = apple(8, 7)
    package static let appleReceiptSigner = apple(12, 15)

    /// The tags of two fields in `appleSystem`.
    package static let platformTag = 1026
    package static let osVersionTag = 1400

    package static func apple(_ group: Int, _ item: Int) -> [UInt8] {
        encode(1, 2, 840, 113_635, 100, group, item)
    }

    package static func encode(_ first: Int, _ second: Int, _ others: Int...) -> [UInt8] {
        ([first * 40 + second] + others).flatMap(base128)
    }

    /// Seven bits in each byte, with the top bit set on all but the last.
    package static func base128(_ value: Int) -> [UInt8] {
        let leading = value < 0x80 ? [] : base128(value >> 7).map { $0 | 0x80 }
        return leading + [UInt8(value & 0x7F)]
    }
}
