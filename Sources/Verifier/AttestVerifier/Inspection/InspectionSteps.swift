import AttestCrypto
import AttestSupport

#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

// Which of the verifier's rules apply to each kind of object. A test checks that these are the rules that
// `AppAttestVerifier` calls, and that both fail first at the same one.
extension Inspection {
    mutating func inspect(attestation bytes: [UInt8]) {
        guard let attestation = step("format", { try Attestation(bytes) }) else { return }
        let signed = attestation.authenticatorData
        let credential = attestation.credential
        let expected = expected
        // What a leaf says is worth showing, and its other steps worth taking, even if nobody vouches for it.
        let leaf = try? attestation.certificates.first.map(Certificate.init)
        let key = try? leaf?.publicKey()
        show("app_id", text: leaf?.appID)
        show("environment", credential.environment?.rawValue)
        show("platform", text: try? leaf?.appleField(OID.platformTag, in: OID.appleSystem))
        show("os_version", text: try? leaf?.appleField(OID.osVersionTag, in: OID.appleSystem))
        show(signed)
        show("key_id", key?.id.description)
        show("public_key", key.map { Base64.encode($0.point) })
        show("certificate_not_before", leaf?.notBefore.rfc3339)
        show("certificate_not_after", leaf?.notAfter.rfc3339)

        checkChallengeIsSigned()
        step("certificate chain") { try expected.roots.checkChain(attestation.certificates, at: expected.now) }
        guard let leaf else { return }
        func checkNonce(hash: [UInt8]) throws { try leaf.checkNonce(is: sha256(signed.bytes, hash)) }
        let hasNonceFailed = step("nonce", given: expected.signed?.hash, .clientData, checkNonce)
        if hasNonceFailed {
            mistake = HashingMistake(given: expected) { (try? checkNonce(hash: $0)) != nil }
        }
        step("key identifier", given: expected.keyID ?? expected.publicKey?.id, .keyID) {
            _ = try leaf.checkKey(is: $0)
        }
        step("App ID", given: expected.appID, .appID) { try AppID($0).check(hash: signed.appIDHash, named: leaf.appID) }
        step("counter is 0", signed.checkCounterIsZero)
        step("environment", given: expected.environment, .environment, credential.checkEnvironment)
        step("credential", given: expected.keyID ?? key?.id, .keyID, credential.checkID)
        step("security, if it is a Mac", leaf.checkMacSecurity)
        if let floor = expected.minOSVersion { step("system version") { try leaf.checkSystem(isAtLeast: floor) } }
        if let key { inspect(receipt: attestation.receipt, within: key) }
    }

    mutating func inspect(debugAttestation bytes: [UInt8]) {
        guard let parsed = step("debug format", { try DebugAttestation(bytes) }) else { return }
        guard let attestation = parsed else { return inspect(attestation: bytes) }
        let signed = attestation.authenticatorData
        let credential = attestation.credential
        let expected = expected
        let key = try? attestation.publicKey()
        show("app_id_hash", hex(signed.appIDHash))
        show("environment", credential.environment?.rawValue)
        show("platform", "debug")
        show("key_id", key?.id.description)
        show("public_key", key.map { Base64.encode($0.point) })

        checkChallengeIsSigned()
        let inputs = expected.debugSecret.flatMap { secret in expected.signed.map { (secret: secret, clientData: $0) } }
        step("MAC", given: inputs, expected.debugSecret == nil ? .debugSecret : .clientData) {
            _ = try attestation.checkMAC(over: $0.clientData, isByOneOf: [$0.secret])
        }
        step("key identifier", given: expected.keyID, .keyID) { _ = try attestation.checkKey(is: $0) }
        step("App ID", given: expected.appID, .appID) { try AppID($0).check(hash: signed.appIDHash, named: nil) }
        step("counter is 0", signed.checkCounterIsZero)
        step("environment", given: expected.environment, .environment, credential.checkEnvironment)
        step("credential", given: expected.keyID ?? key?.id, .keyID, credential.checkID)
    }

    mutating func inspect(assertion bytes: [UInt8]) {
        guard let assertion = step("format", { try Assertion(bytes) }) else { return }
        let signed = assertion.authenticatorData
        let expected = expected
        show("app_id_hash", hex(signed.appIDHash))
        show("counter", "\(signed.counter)")
        show(signed)

        checkChallengeIsSigned()
        if let key = expected.publicKey, let keyID = expected.keyID {
            step("key identifier") { try key.check(is: keyID) }
        }
        let inputs = expected.publicKey.flatMap { key in expected.signed.map { (key: key, clientData: $0) } }
        let hasFailed = step("signature", given: inputs, expected.publicKey == nil ? .publicKey : .clientData) {
            try assertion.checkSignature(by: $0.key, over: $0.clientData)
        }
        if hasFailed, let key = expected.publicKey {
            mistake = HashingMistake(given: expected) { assertion.isSigned(by: key, overHash: $0) }
        }
        step("App ID", given: expected.appID, .appID) { try AppID($0).check(hash: signed.appIDHash, named: nil) }
        step("counter is above 0") { try signed.checkCounter(isAbove: 0) }
    }

    /// `attestedKey` is that of the attestation that it came in, if it came in one.
    mutating func inspect(receipt bytes: [UInt8], within attestedKey: PublicKey?) {
        let expected = expected
        let prefix = attestedKey == nil ? "" : "receipt "
        guard let receipt = step(prefix + "format", { try Receipt(bytes) }) else { return }
        let payload = receipt.payload
        if attestedKey == nil {
            show("app_id", text: payload.appID)
            show("environment", text: payload.environment)
            show("os_version", text: try? payload.certificate.appleField(OID.osVersionTag, in: OID.appleSystem))
            show("key_id", payload.publicKey.id.description)
        }
        show("receipt_type", text: payload.type)
        show("receipt_created_at", payload.createdAt.preciseRFC3339)
        show("receipt_not_before", payload.notBefore?.preciseRFC3339)
        show("receipt_expires_at", payload.expiresAt?.preciseRFC3339)
        show("risk_metric", payload.riskMetric.map(String.init))

        let path = step(prefix + "signature") { try receipt.checkSignature(under: expected.roots.receipt) }
        step(prefix + "App ID", given: expected.appID, .appID) { try payload.checkAppID(is: AppID($0)) }
        step(prefix + "key", given: (attestedKey ?? expected.publicKey)?.id ?? expected.keyID, .keyID, payload.checkKey)
        step(prefix + "age") { try payload.checkAge(atMost: AppAttestVerifier.usualReceiptMaxAge, at: expected.now) }
        if let path { step(prefix + "signer's dates") { try path.checkDates(at: expected.now, or: .receiptInvalid) } }
        guard attestedKey != nil || payload.type.equals("ATTEST") else { return }
        let hasHashFailed = step(
            prefix + "client hash", given: expected.signed, .clientData, payload.checkCameWithAttestation)
        if hasHashFailed {
            mistake = mistake ?? HashingMistake(given: expected, fits: payload.clientHash.elementsEqual)
        }
    }

    /// Without client data, the nonce or the signature covers this.
    private mutating func checkChallengeIsSigned() {
        guard let clientData = expected.clientData else { return }
        step("challenge in client data", given: expected.challenge, .challenge) {
            try ClientData(clientData, containing: $0).checkChallenge()
        }
    }

    private mutating func show(_ signed: AuthenticatorData) {
        show("category", signed.build?.category?.description)
        show("code_hash", signed.build?.codeHash.map { hex($0) })
        show("bundle_version", text: signed.build?.bundleVersion.map { ArraySlice($0.utf8) })
    }
}
