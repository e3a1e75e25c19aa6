import AttestCrypto
import AttestVerifier
import FoundationEssentials

/// A private key with its certificate.
struct CertifiedKey: Sendable {
    enum Role {
        case authority
        case endEntity
    }

    let name: String
    let key: SigningKey
    let certificate: [UInt8]

    /// Certifies `key`, by itself if there is no issuer.
    static func issue(
        _ name: String, to key: SigningKey, by issuer: CertifiedKey?, as role: Role, valid: ClosedRange<Date>,
        extensions: [[UInt8]] = []
    ) -> CertifiedKey {
        let hash: SigningKey.Hash = role == .authority ? .sha384 : .sha256
        let algorithm = signatureAlgorithm(hash)
        let body = DER.sequence(
            DER.element(.context(0), DER.integer(2)), serialNumber(for: key), algorithm,
            distinguishedName(issuer?.name ?? name),
            DER.sequence(DER.time(valid.lowerBound), DER.time(valid.upperBound)),
            distinguishedName(name), publicKeyInfo(key.point),
            DER.element(.context(3), DER.sequence(constraints(for: role), extensions.reduce([], +))))
        let signature = (issuer?.key ?? key).sign(body, hash: hash)
        return CertifiedKey(name: name, key: key, certificate: DER.sequence(body, algorithm, DER.bits(signature)))
    }

    static func certificateExtension(_ id: [UInt8], _ value: [UInt8], critical: Bool = false) -> [UInt8] {
        DER.sequence(DER.oid(id), critical ? DER.isTrue : [], DER.octets(value))
    }

    static func signatureAlgorithm(_ hash: SigningKey.Hash) -> [UInt8] {
        DER.sequence(DER.oid(OID.encode(1, 2, 840, 10045, 4, 3, hash == .sha256 ? 2 : 3)))
    }

    /// Derived from the key, so that a saved authority can name its signer without parsing the certificate.
    static func serialNumber(for key: SigningKey) -> [UInt8] {
        DER.element(.integer, [1], Array(sha256(key.point).prefix(5)))
    }

    static func distinguishedName(_ commonName: String) -> [UInt8] {
        let attributes = [
            (OID.commonName, commonName), (OID.encode(2, 5, 4, 11), "Not for production"),
            (OID.encode(2, 5, 4, 10), "attestd simulator"),
        ]
        return DER.sequence(
            attributes.flatMap {
                DER.element(.set, DER.sequence(DER.oid($0), DER.element(.utf8String, Array($1.utf8))))
            })
    }

    private static func publicKeyInfo(_ point: [UInt8]) -> [UInt8] {
        let curve = point.count == 65 ? OID.p256 : OID.encode(1, 3, 132, 0, 34)
        return DER.sequence(DER.sequence(DER.oid(OID.ecPublicKey), DER.oid(curve)), DER.bits(point))
    }

    private static func constraints(for role: Role) -> [UInt8] {
        let basic = DER.sequence(role == .authority ? DER.isTrue : [])
        let usage = role == .authority ? DER.bits([0x06], unused: 1) : DER.bits([0xF0], unused: 4)
        return certificateExtension(OID.encode(2, 5, 29, 19), basic, critical: true)
            + certificateExtension(OID.encode(2, 5, 29, 15), usage, critical: true)
    }
}

extension Date {
    /// From `start` to `end` days away.
    func days(_ start: Double, to end: Double) -> ClosedRange<Date> {
        (self + start * 86400)...(self + end * 86400)
    }
}
