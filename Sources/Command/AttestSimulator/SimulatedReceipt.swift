import AttestCrypto
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// A receipt laid out like Apple's: BER with indefinite lengths, chunked content and no signed attributes.
struct SimulatedReceipt {
    let authority: TestAuthority
    let appID: String
    let environment: AppEnvironment
    let leaf: [UInt8]
    let clientHash: [UInt8]
    /// With a metric, it is a refreshed receipt.
    let riskMetric: UInt32?
    let fault: ReceiptFault?
    let now: Date

    static func name(of environment: AppEnvironment) -> String {
        environment == .production ? "production" : "sandbox"
    }

    var encoded: [UInt8] {
        let issuers = fault == .untrustedSigner ? TestAuthority(at: now) : authority
        let signer = signer(of: issuers)
        let content = makePayload()
        let signature = signer.key.sign(fault == .edited ? makePayload() : content)

        let digest = DER.sequence(
            DER.oid(OID.encode(2, 16, 840, 1, 101, 3, 4, 2, fault == .unknownDigest ? 99 : 1)), DER.null)
        let signerID = DER.sequence(
            CertifiedKey.distinguishedName(issuers.receiptIntermediate.name), CertifiedKey.serialNumber(for: signer.key)
        )
        let signerInfo = DER.sequence(
            DER.integer(1), signerID, digest, CertifiedKey.signatureAlgorithm(.sha256), DER.octets(signature))
        let chunks = stride(from: 0, to: content.count, by: 1000).flatMap { DER.octets(content[$0...].prefix(1000)) }
        let signedData = DER.indefinite(
            .sequence, DER.integer(1), DER.element(.set, digest),
            DER.indefinite(
                .sequence, DER.oid(OID.data), DER.indefinite(.context(0), DER.indefinite(.chunkedOctetString, chunks))),
            DER.indefinite(
                .context(0), signer.certificate, issuers.receiptIntermediate.certificate,
                issuers.receiptRoot.certificate),
            DER.element(.set, signerInfo))
        return DER.indefinite(.sequence, DER.oid(OID.signedData), DER.indefinite(.context(0), signedData))
    }

    private func signer(of issuers: TestAuthority) -> CertifiedKey {
        guard fault == .signerWithoutRole || fault == .expiredSigner else { return issuers.receiptSigner }
        return .issue(
            "Test Other Signing", to: SigningKey(), by: issuers.receiptIntermediate, as: .endEntity,
            valid: now.days(-9, to: fault == .expiredSigner ? -1 : 9),
            extensions: fault == .expiredSigner ? [TestAuthority.receiptSignerRole] : [])
    }

    /// Each call gives other bytes, because field 5 is random.
    private func makePayload() -> [UInt8] {
        let minutesAhead: Double =
            switch fault {
            case .old: -7
            case .fromTheFuture: 2
            default: 0
            }
        let created = now + minutesAhead * 60
        var fields: [(Int, [UInt8])] = [
            (2, Array((fault == .otherApp ? appID + ".clone" : appID).utf8)),
            (3, fault == .otherKey ? authority.receiptSigner.certificate : leaf),
            // Apple garbles the hash in a refreshed receipt by treating it as text.
            (4, riskMetric == nil ? clientHash : Array(String(decoding: clientHash, as: UTF8.self).utf8)),
            (5, Array(Base64.encode(secureRandomBytes(64)).utf8)),
            (6, Array((riskMetric == nil ? "ATTEST" : "RECEIPT").utf8)),
            (7, Array(Self.name(of: environment).utf8)),
            (12, Array(created.preciseRFC3339.utf8)),
            (21, Array((created + 90 * 86400).preciseRFC3339.utf8)),
        ]
        if let riskMetric {
            fields += [(17, Array(String(riskMetric).utf8)), (19, Array((created + 86400).preciseRFC3339.utf8))]
        }
        return DER.element(.set, fields.flatMap { DER.sequence(DER.integer($0), DER.integer(1), DER.octets($1)) })
    }
}
