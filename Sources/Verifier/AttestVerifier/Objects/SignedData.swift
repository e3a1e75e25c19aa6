/// A CMS envelope (RFC 5652, 5.1), taken apart.
struct SignedData {
    let content: [UInt8]
    let certificates: [Certificate]
    /// The envelope without its content and certificates, for OpenSSL to verify. So the content that is verified is
    /// the content that was read here, and OpenSSL does not decode the same three certificates for every receipt.
    let detached: [UInt8]

    init(_ bytes: [UInt8]) throws(ParseFailure) {
        var contentInfo = try ASN1Reader(inside: .sequence, filling: bytes[...], rules: .ber)
        let outerType = try Self.readType(OID.signedData, "CMS signed data", from: &contentInfo)
        var fields = try ASN1Reader(inside: .sequence, filling: contentInfo.read(.context(0)).content, rules: .ber)
        try contentInfo.finish()

        let version = try fields.read(.integer).encoded
        let digestAlgorithms = try fields.read(.set).encoded
        var encapsulated = try fields.enter(.sequence)
        let innerType = try Self.readType(OID.data, "CMS data", from: &encapsulated)
        content = try Self.readContent(encapsulated.enter(.context(0)))
        try encapsulated.finish()
        certificates = try Self.readCertificates(fields.enter(.context(0)))
        _ = try fields.readIfPresent(.context(1))
        let signerInfos = try fields.read(.set).encoded
        try fields.finish()

        let signedData = Self.wrap(0x30, version, digestAlgorithms, Self.wrap(0x30, innerType), signerInfos)
        detached = Array(Self.wrap(0x30, outerType, Self.wrap(0xA0, signedData)))
    }

    private static func readType(
        _ id: [UInt8], _ name: String, from reader: inout ASN1Reader
    ) throws(ParseFailure) -> ArraySlice<UInt8> {
        let type = try reader.read(.objectIdentifier)
        guard type.content.elementsEqual(id) else { throw ParseFailure(expected: name, seen: "another content type") }
        return type.encoded
    }

    private static func readContent(_ wrapper: ASN1Reader) throws(ParseFailure) -> [UInt8] {
        var chunks = wrapper
        if let chunked = try chunks.readIfPresent(.chunkedOctetString) {
            try chunks.finish()
            chunks = ASN1Reader(chunked.content, rules: .ber)
        }
        var content: [UInt8] = []
        while !chunks.isAtEnd {
            content += try chunks.read(.octetString).content
        }
        return content
    }

    private static func readCertificates(_ list: ASN1Reader) throws(ParseFailure) -> [Certificate] {
        var list = list
        var certificates: [Certificate] = []
        while !list.isAtEnd {
            guard certificates.count < TrustAnchor.maxCertificates else {
                throw ParseFailure(expected: "at most \(TrustAnchor.maxCertificates) certificates", seen: "more")
            }
            certificates.append(try Certificate(der: Array(list.read(.sequence).encoded)))
        }
        return certificates
    }

    /// An element of indefinite length.
    private static func wrap(_ identifier: UInt8, _ parts: ArraySlice<UInt8>...) -> ArraySlice<UInt8> {
        parts.reduce([identifier, 0x80], +) + [0, 0]
    }
}
