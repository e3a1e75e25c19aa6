import AttestCrypto
import AttestSupport

#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

extension Receipt {
    func checkSignature(under anchor: TrustAnchor) throws(Rejection) -> TrustAnchor.Path {
        let path = try parsing("receipt's signer", or: .receiptInvalid) { () throws(ParseFailure) in
            // Apple Root CA - G3 certifies much else, so a path to it is not enough.
            let signer = try required(
                envelope.certificates.first { $0.hasExtension(OID.appleReceiptSigner) },
                "a certificate for signing receipts")
            return try anchor.cachedPath(from: signer, through: envelope.certificates.filter { $0.der != signer.der })
        }
        do {
            try path.leafHandle.verifySigned(envelope.content, by: envelope.detached)
        } catch {
            throw Rejection(
                .receiptInvalid, of: "receipt's signature", expected: "one by \(path.leaf.name) over the content",
                seen: "one that does not hold (\(error))")
        }
        return path
    }
}

extension ReceiptPayload {
    /// Apple states no allowance for a clock that runs behind its own.
    private static let clockSkew = Duration.seconds(60)

    func checkAppID(is expected: AppID) throws(Rejection) {
        guard expected.includes(appID) else {
            throw Rejection(
                .receiptInvalid, of: "receipt's App ID", expected: expected.expectation, seen: quoted(appID))
        }
    }

    /// For a key that comes without its attestation. Apple does not document this field, so only its known value for
    /// development counts against the key.
    func refuseDevelopmentKey(in expected: AppEnvironment) throws(Rejection) {
        guard expected == .production, environment.equals("sandbox") else { return }
        throw Rejection(.environmentMismatch, of: "receipt's environment", expected: "production", seen: "development")
    }

    func checkKey(is expected: KeyID) throws(Rejection) {
        guard publicKey.id == expected else {
            throw Rejection(.receiptInvalid, of: "receipt's key", expected: "\(expected)", seen: "\(publicKey.id)")
        }
    }

    func checkAge(atMost maxAge: Duration, at now: Date) throws(Rejection) {
        let age = now.timeIntervalSince(createdAt)
        guard age <= maxAge.inSeconds, -age <= Self.clockSkew.inSeconds else {
            let bound = age > 0 ? "\(maxAge.text) before" : "\(Self.clockSkew.text) after"
            throw Rejection(
                .receiptStale, of: "receipt's creation time", expected: "at most \(bound) \(now.rfc3339)",
                seen: createdAt.rfc3339)
        }
        if let expiresAt, expiresAt < now {
            throw Rejection(
                .receiptStale, of: "receipt's expiry", expected: "after \(now.rfc3339)", seen: expiresAt.rfc3339)
        }
    }

    func checkCameWithAttestation(over clientData: ClientData) throws(Rejection) {
        guard type.equals("ATTEST") else {
            throw Rejection(.receiptInvalid, of: "receipt's type", expected: "\"ATTEST\"", seen: quoted(type))
        }
        guard clientHash.elementsEqual(clientData.hash) else {
            throw Rejection(
                .receiptInvalid, of: "receipt's client hash", expected: hex(clientData.hash),
                seen: clientHash.isEmpty ? "none" : hex(clientHash))
        }
    }
}
