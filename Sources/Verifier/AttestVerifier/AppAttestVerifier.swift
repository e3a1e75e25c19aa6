import AttestCrypto

#if canImport(FoundationEssentials)
    public import FoundationEssentials
#else
    public import Foundation
#endif

/// Apple's checks for one app. It does no I/O, takes the time as an argument, and can be shared between threads.
///
/// Keeping challenges fresh and single-use, and storing keys and counters, is the caller's work.
public final class AppAttestVerifier: Sendable {
    @usableFromInline static let usualReceiptMaxAge = Duration.seconds(300)

    let appID: AppID
    let environment: AppEnvironment
    let minOSVersion: OSVersion?
    let builds: BuildRules
    let receiptMaxAge: Duration
    let roots: TrustRoots

    /// `appID` is `PREFIX.bundle`, such as `ABCDE12345.com.example.shop`. The prefix is usually the team identifier.
    public convenience init(
        appID: String, environment: AppEnvironment, builds: BuildRules = BuildRules(),
        receiptMaxAge: Duration = usualReceiptMaxAge, roots: TrustRoots = .apple
    ) {
        self.init(appIDs: [appID], environment: environment, builds: builds, receiptMaxAge: receiptMaxAge, roots: roots)
    }

    /// The same for an app with several App IDs, as after a transfer to another team. A proof may have any of them.
    ///
    /// With `minOSVersion`, it refuses an attestation whose certificate names an older system, or none.
    public init(
        appIDs: [String], environment: AppEnvironment, minOSVersion: OSVersion? = nil,
        builds: BuildRules = BuildRules(),
        receiptMaxAge: Duration = usualReceiptMaxAge, roots: TrustRoots = .apple
    ) {
        appID = AppID(anyOf: appIDs)
        self.environment = environment
        self.minOSVersion = minOSVersion
        self.builds = builds
        self.receiptMaxAge = receiptMaxAge
        self.roots = roots
    }

    /// Verifies an attestation and its receipt.
    public func verify(
        _ attestation: Attestation, of keyID: KeyID, over clientData: ClientData, at now: Date
    ) throws(Rejection) -> AttestedKey {
        let signed = attestation.authenticatorData
        try clientData.checkChallenge()
        let leaf = try roots.checkChain(attestation.certificates, at: now)
        try leaf.checkNonce(is: sha256(signed.bytes, clientData.hash))
        let publicKey = try leaf.checkKey(is: keyID)
        try appID.check(hash: signed.appIDHash, named: leaf.appID)
        try signed.checkCounterIsZero()
        try attestation.credential.checkEnvironment(is: environment)
        try attestation.credential.checkID(is: keyID)
        try leaf.checkMacSecurity()
        try leaf.checkSystem(isAtLeast: minOSVersion)
        try builds.check(signed.build)

        let receipt = try Receipt(attestation.receipt)
        let verifiedReceipt = try verify(receipt, of: publicKey, at: now)
        try receipt.payload.checkCameWithAttestation(over: clientData)
        return AttestedKey(
            publicKey: publicKey, build: signed.build, system: DeviceSystem(certifiedBy: leaf), receipt: verifiedReceipt
        )
    }

    /// The same steps for a debug device, whose MAC takes the place of the chain and the nonce.
    package func verify(
        _ attestation: DebugAttestation, of keyID: KeyID, over clientData: ClientData, secrets: [DebugSecret]
    ) throws(Rejection) -> DebugKey {
        let signed = attestation.authenticatorData
        try clientData.checkChallenge()
        let secret = try attestation.checkMAC(over: clientData, isByOneOf: environment == .development ? secrets : [])
        let publicKey = try attestation.checkKey(is: keyID)
        try appID.check(hash: signed.appIDHash, named: nil)
        try signed.checkCounterIsZero()
        try attestation.credential.checkEnvironment(is: environment)
        try attestation.credential.checkID(is: keyID)
        return DebugKey(publicKey: publicKey, secretName: secret.name)
    }

    /// Verifies an assertion. `lastCounter` is the highest counter accepted for the key, and 0 at first.
    /// Store the new counter atomically, or two concurrent copies of one assertion will both pass.
    public func verify(
        _ assertion: Assertion, by key: PublicKey, over clientData: ClientData, after lastCounter: UInt32
    ) throws(Rejection) -> VerifiedAssertion {
        let pending = try beginVerifying(assertion, by: key, over: clientData)
        pending.signature.runWithOpenSSL()
        let verified = try finishVerifying(pending)
        try assertion.authenticatorData.checkCounter(isAbove: lastCounter)
        return verified
    }

    /// The steps before the signature, for a caller that checks many signatures at once.
    package func beginVerifying(
        _ assertion: Assertion, by key: PublicKey, over clientData: ClientData
    ) throws(Rejection) -> PendingAssertion {
        try clientData.checkChallenge()
        return try PendingAssertion(assertion, by: key, over: clientData)
    }

    /// The remaining steps, once the signature's check has run. The counter is left to the caller, whose store judges
    /// it in the same step that advances it.
    package func finishVerifying(_ pending: PendingAssertion) throws(Rejection) -> VerifiedAssertion {
        let signed = pending.authenticatorData
        try pending.checkSignature()
        try appID.check(hash: signed.appIDHash, named: nil)
        try builds.check(signed.build)
        return VerifiedAssertion(counter: signed.counter, build: signed.build)
    }

    /// Verifies a receipt that has just arrived, such as the one that Apple's server returns with a risk metric.
    public func verify(_ receipt: Receipt, of key: PublicKey, at now: Date) throws(Rejection) -> VerifiedReceipt {
        let path = try checkOrigin(of: receipt, for: key)
        // An old receipt's signer may have expired since. Its age is the cause that tells the app what to do.
        try receipt.payload.checkAge(atMost: receiptMaxAge, at: now)
        try path.checkDates(at: now, or: .receiptInvalid)
        return VerifiedReceipt(receipt, signedUnder: path)
    }

    /// For a receipt that was kept elsewhere, and so may be of any age.
    package func verifyAllButDates(_ receipt: Receipt, of key: PublicKey) throws(Rejection) -> VerifiedReceipt {
        let path = try checkOrigin(of: receipt, for: key)
        try receipt.payload.refuseDevelopmentKey(in: environment)
        return VerifiedReceipt(receipt, signedUnder: path)
    }

    private func checkOrigin(of receipt: Receipt, for key: PublicKey) throws(Rejection) -> TrustAnchor.Path {
        let path = try receipt.checkSignature(under: roots.receipt)
        try receipt.payload.checkAppID(is: appID)
        try receipt.payload.checkKey(is: key.id)
        return path
    }
}
