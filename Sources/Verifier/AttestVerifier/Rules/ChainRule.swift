import AttestSupport

#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

extension TrustRoots {
    /// Returns the leaf. A chain that is both forged and out of date counts as forged.
    func checkChain(_ chain: [[UInt8]], at now: Date) throws(Rejection) -> Certificate {
        let path = try parsing("certificate chain", or: .certificateInvalid) { () throws(ParseFailure) in
            let certificates = try chain.map(Certificate.init)
            let leaf = try required(certificates.first, "a leaf certificate")
            return try attestation.path(from: leaf, through: Array(certificates.dropFirst()))
        }
        try path.checkDates(at: now, or: .certificateExpired)
        return path.leaf
    }
}

extension TrustAnchor.Path {
    func checkDates(at now: Date, or reason: Rejection.Reason) throws(Rejection) {
        for certificate in certificates where !(certificate.notBefore <= now && now <= certificate.notAfter) {
            throw Rejection(
                reason, of: "certificate \(certificate.name)", expected: "validity at \(now.rfc3339)",
                seen: "\(certificate.notBefore.rfc3339) to \(certificate.notAfter.rfc3339)")
        }
    }
}
