/// One thing to get wrong in an attestation.
package enum AttestationFault: CaseIterable, Equatable, Sendable {
    case otherFormat
    case truncated

    case untrustedChain
    /// A stranger's leaf beside the real intermediate.
    case forgedLeaf
    case issuerIsNoAuthority
    case issuedUnderReceiptRoot
    case missingIntermediate
    case expiredLeaf
    case futureLeaf
    case expiredIntermediate

    case otherClientData
    case otherCertifiedKey
    case otherCredential
    case otherApp
    case usedKey
    case otherEnvironment
    /// Only a Mac can have this fault.
    case reducedSecurity

    case receipt(ReceiptFault)
    case missingReceipt
    case receiptForOtherClientData
    case refreshedReceipt

    package static let allCases: [AttestationFault] =
        [
            .otherFormat, .truncated, .untrustedChain, .forgedLeaf, .issuerIsNoAuthority, .issuedUnderReceiptRoot,
            .missingIntermediate, .expiredLeaf, .futureLeaf, .expiredIntermediate, .otherClientData, .otherCertifiedKey,
            .otherCredential, .otherApp, .usedKey, .otherEnvironment, .reducedSecurity, .missingReceipt,
            .receiptForOtherClientData, .refreshedReceipt,
        ] + ReceiptFault.allCases.map(receipt)
}

/// One thing to get wrong in a receipt.
package enum ReceiptFault: CaseIterable, Sendable {
    case edited
    case untrustedSigner
    case signerWithoutRole
    case unknownDigest
    case expiredSigner
    case otherApp
    case otherKey
    case old
    case fromTheFuture
}

/// One thing to get wrong in an assertion.
package enum AssertionFault: CaseIterable, Sendable {
    case truncated
    case otherKey
    case otherClientData
    case otherApp
    /// The counter does not rise.
    case repeatedCounter
}
