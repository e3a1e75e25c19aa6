#if canImport(FoundationEssentials)
    public import FoundationEssentials
#else
    public import Foundation
#endif

/// A key that Apple vouches for. Only the verifier can make one.
public struct AttestedKey: Sendable {
    /// The key to store, with a counter of 0.
    public let publicKey: PublicKey
    /// What the system signed about the app. It is nil before iOS 27.
    public let build: Build?
    /// The system that the device ran.
    public let system: DeviceSystem
    /// The receipt that came with the attestation, which Apple exchanges for a risk metric.
    public let receipt: VerifiedReceipt
}

/// An assertion whose signature holds. Only the verifier can make one.
public struct VerifiedAssertion: Sendable {
    /// The counter to store for the key.
    public let counter: UInt32
    /// What the system signed about the app. It is nil before iOS 27.
    public let build: Build?
}

/// A receipt that Apple signed for this app and key. Only the verifier can make one.
public struct VerifiedReceipt: Sendable {
    /// What to store, and to send to Apple for the next receipt.
    public let bytes: [UInt8]
    /// When Apple made it.
    public let createdAt: Date
    /// The earliest time for a refresh. A receipt from an attestation has none.
    public let notBefore: Date?
    /// When Apple stops taking it in exchange for the next.
    public let expiresAt: Date?
    /// Apple's approximate count of the keys attested on the device in 30 days. Only refreshed receipts have it.
    public let riskMetric: UInt32?
    /// The certificates on the signer's path, which are the same in a year's worth of receipts.
    package let signerCertificates: [[UInt8]]

    init(_ receipt: Receipt, signedUnder path: TrustAnchor.Path) {
        bytes = receipt.bytes
        createdAt = receipt.payload.createdAt
        notBefore = receipt.payload.notBefore
        expiresAt = receipt.payload.expiresAt
        riskMetric = receipt.payload.riskMetric
        signerCertificates = path.certificates.map(\.der)
    }
}
