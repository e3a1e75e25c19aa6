import AttestCrypto
import AttestSupport

/// The public half of an App Attest key.
public struct PublicKey: Hashable, Sendable {
    /// The first byte of a point that has both coordinates.
    package static let uncompressedPoint: UInt8 = 4
    private static let maxPEMSize = 8192

    /// The key as a 65-byte X9.62 point on P-256, which is the form to store.
    public let point: [UInt8]

    /// Reads a stored point, and throws unless it is on the curve.
    public init(point: some Collection<UInt8>) throws(Rejection) {
        self.point = Array(point)
        guard P256.isPoint(self.point) else {
            throw Rejection(.malformed, of: "public key", expected: "a 65-byte point on P-256", seen: hex(point))
        }
    }

    /// For a stored point. Every verification checks again that it is on the curve.
    package init(uncheckedPoint: [UInt8]) {
        point = uncheckedPoint
    }

    /// Reads a point, a COSE key, attested credential data, or a SubjectPublicKeyInfo or a certificate as DER or PEM.
    package init(anyForm bytes: [UInt8]) throws(Rejection) {
        var der = bytes
        if bytes.first != Self.uncompressedPoint, bytes.first != ASN1Tag.sequenceByte, bytes.count <= Self.maxPEMSize,
            let block = try? PEMBlock.all(in: String(decoding: bytes, as: UTF8.self)).first
        {
            der = block.der
        }
        let point = try parsing("public key", or: .malformed) { () throws(ParseFailure) in try Self.point(in: der) }
        try self.init(point: point)
    }

    private static func point(in bytes: [UInt8]) throws(ParseFailure) -> [UInt8] {
        // Each of Apple's aaguids starts so.
        if bytes.starts(with: "appattest".utf8) {
            return try pointOfCOSEKey(Array(AuthenticatorData.Credential(startOf: bytes[...]).coseKey))
        }
        if CBORReader(bytes[...]).nextKind == .map { return try pointOfCOSEKey(bytes) }
        guard bytes.first == ASN1Tag.sequenceByte else { return bytes }
        if let certificate = try? Certificate(der: bytes) { return try certificate.publicKey().point }
        return try PublicKey(infoFields: ASN1Reader(inside: .sequence, filling: bytes[...])).point
    }

    /// From the inside of a SubjectPublicKeyInfo (RFC 5480, 2).
    init(infoFields: ASN1Reader) throws(ParseFailure) {
        var info = infoFields
        var algorithm = try info.enter(.sequence)
        let bits = try info.read(.bitString).content
        guard try algorithm.read(.objectIdentifier).content.elementsEqual(OID.ecPublicKey),
            try algorithm.read(.objectIdentifier).content.elementsEqual(OID.p256),
            bits.count == 66, bits.starts(with: [0, 4])
        else { throw ParseFailure(expected: "an uncompressed P-256 key", seen: "another kind") }
        point = Array(bits.dropFirst())
    }

    /// The identifier under which the device knows this key.
    public var id: KeyID {
        KeyID(digest: sha256(point))
    }
}
