/// The identifier of an ASN.1 element (X.690, 8.1.2).
package struct ASN1Tag: Equatable, Sendable {
    /// The class and the constructed bit, in their places in the first byte.
    package let form: UInt8
    package let number: Int

    package static let boolean = ASN1Tag(form: 0, number: 1)
    package static let integer = ASN1Tag(form: 0, number: 2)
    package static let bitString = ASN1Tag(form: 0, number: 3)
    package static let octetString = ASN1Tag(form: 0, number: 4)
    package static let null = ASN1Tag(form: 0, number: 5)
    package static let objectIdentifier = ASN1Tag(form: 0, number: 6)
    package static let utf8String = ASN1Tag(form: 0, number: 12)
    package static let utcTime = ASN1Tag(form: 0, number: 23)
    package static let generalizedTime = ASN1Tag(form: 0, number: 24)
    package static let chunkedOctetString = ASN1Tag(form: 0x20, number: 4)
    package static let sequence = ASN1Tag(form: 0x20, number: 16)
    package static let set = ASN1Tag(form: 0x20, number: 17)

    /// The byte with which a SEQUENCE starts.
    static let sequenceByte: UInt8 = 0x30

    /// A constructed `[number]`.
    package static func context(_ number: Int) -> ASN1Tag {
        ASN1Tag(form: 0xA0, number: number)
    }

    var isConstructed: Bool {
        form & 0x20 != 0
    }

    var name: String {
        switch self {
        case .integer: "an INTEGER"
        case .bitString: "a BIT STRING"
        case .octetString: "an OCTET STRING"
        case .objectIdentifier: "an OBJECT IDENTIFIER"
        case .sequence: "a SEQUENCE"
        case .set: "a SET"
        case .context(number): "[\(number)]"
        default: "the ASN.1 tag \(number)"
        }
    }
}
