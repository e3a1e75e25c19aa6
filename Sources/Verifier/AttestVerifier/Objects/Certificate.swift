import AttestSupport

#if canImport(FoundationEssentials)
    package import FoundationEssentials
#else
    package import Foundation
#endif

/// The fields of an X.509 certificate (RFC 5280, 4.1) that Apple's steps read. Paths are OpenSSL's to validate.
package struct Certificate: Sendable {
    package let der: [UInt8]
    package let notBefore: Date
    let notAfter: Date
    private let issuer: ArraySlice<UInt8>
    private let subject: ArraySlice<UInt8>
    private let publicKeyInfo: ArraySlice<UInt8>
    private let extensions: [(id: ArraySlice<UInt8>, value: ArraySlice<UInt8>)]

    init(der: [UInt8]) throws(ParseFailure) {
        self.der = der
        var certificate = try ASN1Reader(inside: .sequence, filling: der[...])
        var fields = try certificate.enter(.sequence)
        _ = try certificate.read(.sequence)
        _ = try certificate.read(.bitString)
        try certificate.finish()

        _ = try fields.readIfPresent(.context(0))
        _ = try fields.read(.integer)
        _ = try fields.read(.sequence)
        issuer = try fields.read(.sequence).content
        var validity = try fields.enter(.sequence)
        notBefore = try Self.date(validity.readAny())
        notAfter = try Self.date(validity.readAny())
        subject = try fields.read(.sequence).content
        publicKeyInfo = try fields.read(.sequence).content
        extensions = try fields.readIfPresent(.context(3)).map(Self.readExtensions) ?? []
        try fields.finish()
    }

    /// The subject's common name, quoted for a message.
    var name: String {
        Self.commonName(in: subject)
    }

    var issuerName: String {
        Self.commonName(in: issuer)
    }

    func publicKey() throws(ParseFailure) -> PublicKey {
        try PublicKey(infoFields: ASN1Reader(publicKeyInfo))
    }

    func hasExtension(_ id: [UInt8]) -> Bool {
        extensions.contains { $0.id.elementsEqual(id) }
    }

    /// The bytes at `[tag]` in one of Apple's extensions, which are all `SEQUENCE { [n] { value }, ... }`.
    func appleField(_ tag: Int, in id: [UInt8]) throws(ParseFailure) -> ArraySlice<UInt8>? {
        guard let value = extensions.first(where: { $0.id.elementsEqual(id) })?.value else { return nil }
        var fields = try ASN1Reader(inside: .sequence, filling: value)
        while !fields.isAtEnd {
            let field = try fields.readAny()
            guard field.tag == .context(tag) else { continue }
            var content = ASN1Reader(field.content)
            return try content.read(.octetString).content
        }
        return nil
    }

    private static func readExtensions(
        _ element: ASN1Reader.Element
    ) throws(ParseFailure) -> [(id: ArraySlice<UInt8>, value: ArraySlice<UInt8>)] {
        var list = try ASN1Reader(inside: .sequence, filling: element.content)
        var extensions: [(id: ArraySlice<UInt8>, value: ArraySlice<UInt8>)] = []
        while !list.isAtEnd {
            var entry = try list.enter(.sequence)
            let id = try entry.read(.objectIdentifier).content
            _ = try entry.readIfPresent(.boolean)
            extensions.append((id, try entry.read(.octetString).content))
        }
        guard Set(extensions.map(\.id)).count == extensions.count else {
            throw ParseFailure(expected: "each extension once", seen: "one twice")
        }
        return extensions
    }

    private static func date(_ element: ASN1Reader.Element) throws(ParseFailure) -> Date {
        var text = Array(element.content)
        if element.tag == .utcTime {
            // A two-digit year runs from 1950 to 2049 (RFC 5280, 4.1.2.5.1).
            let isBefore50 = (text.first ?? 0) < UInt8(ascii: "5")
            text = (isBefore50 ? "20" : "19").utf8 + text
        }
        if text.count == "YYYYMMDDhhmmssZ".count {
            for (index, separator) in zip([4, 7, 10, 13, 16], "--T::".utf8) { text.insert(separator, at: index) }
            if let date = Date(rfc3339: text) { return date }
        }
        throw ParseFailure(expected: "a certificate's date", seen: quoted(element.content))
    }

    private static func commonName(in name: ArraySlice<UInt8>) -> String {
        var parts = ASN1Reader(name)
        while var part = try? parts.enter(.set), var attribute = try? part.enter(.sequence) {
            if let id = try? attribute.read(.objectIdentifier), id.content.elementsEqual(OID.commonName),
                let value = try? attribute.readAny()
            {
                return quoted(value.content, limit: 64)
            }
        }
        return "an unnamed party"
    }
}
