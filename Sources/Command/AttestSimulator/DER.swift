import AttestSupport
package import AttestVerifier
import FoundationEssentials

/// Writes ASN.1.
package enum DER {
    package static func element(_ tag: ASN1Tag, _ parts: [UInt8]...) -> [UInt8] {
        let content = parts.reduce([], +)
        let length = content.count < 0x80 ? [UInt8(content.count)] : longForm(content.count)
        return identifier(tag) + length + content
    }

    /// BER, as receipts use it.
    package static func indefinite(_ tag: ASN1Tag, _ parts: [UInt8]...) -> [UInt8] {
        parts.reduce(identifier(tag) + [0x80], +) + [0, 0]
    }

    package static func sequence(_ parts: [UInt8]...) -> [UInt8] {
        element(.sequence, parts.reduce([], +))
    }

    package static func integer(_ value: Int) -> [UInt8] {
        unsigned(shortestBytes(value)[...])
    }

    static func unsigned(_ bigEndian: ArraySlice<UInt8>) -> [UInt8] {
        let digits = Array(bigEndian.drop { $0 == 0 })
        return element(.integer, digits.first ?? 0x80 >= 0x80 ? [0] : [], digits)
    }

    package static func octets(_ bytes: some Sequence<UInt8>) -> [UInt8] {
        element(.octetString, Array(bytes))
    }

    static func oid(_ id: [UInt8]) -> [UInt8] {
        element(.objectIdentifier, id)
    }

    static func bits(_ bytes: [UInt8], unused: UInt8 = 0) -> [UInt8] {
        element(.bitString, [unused], bytes)
    }

    static let null = element(.null)
    static let isTrue = element(.boolean, [0xFF])

    static func time(_ date: Date) -> [UInt8] {
        let text = Array(date.rfc3339.utf8.filter { $0.isDigit || $0 == UInt8(ascii: "Z") })
        return date.rfc3339 < "2050" ? element(.utcTime, Array(text.dropFirst(2))) : element(.generalizedTime, text)
    }

    private static func identifier(_ tag: ASN1Tag) -> [UInt8] {
        tag.number < 0x1F ? [tag.form | UInt8(tag.number)] : [tag.form | 0x1F] + OID.base128(tag.number)
    }

    private static func longForm(_ length: Int) -> [UInt8] {
        let digits = shortestBytes(length)
        return [0x80 | UInt8(digits.count)] + digits
    }

    private static func shortestBytes(_ value: Int) -> [UInt8] {
        var bytes: [UInt8] = []
        bytes.append(bigEndian: UInt64(value), width: (Int.bitWidth - value.leadingZeroBitCount + 7) / 8)
        return bytes
    }
}
