package import AttestCrypto
import AttestSupport
package import AttestVerifier
package import FoundationEssentials

/// One App Attest key on a device that does not exist.
package struct SimulatedDevice: Sendable {
    package let publicKey: PublicKey
    /// What the next proof reports. It can change during a key's life.
    package var build: Build?
    /// The counter of the last assertion.
    package var counter: UInt32 = 0

    private let authority: TestAuthority
    private let appID: String
    private let environment: AppEnvironment
    private let profile: DeviceProfile
    private let key: SigningKey

    package init(
        authority: TestAuthority, appID: String, environment: AppEnvironment = .development,
        profile: DeviceProfile = .iOS27, key: SigningKey = SigningKey()
    ) {
        self.authority = authority
        self.appID = appID
        self.environment = environment
        self.profile = profile
        self.key = key
        publicKey = PublicKey(uncheckedPoint: key.point)
        build = profile.usualBuild
    }

    /// What `attestKey` returns for the SHA-256 of `clientData`.
    package func attest(_ clientData: [UInt8], fault: AttestationFault? = nil, at now: Date = Date()) -> [UInt8] {
        attest(hash: sha256(clientData), fault: fault, at: now)
    }

    package func attest(hash: [UInt8], fault: AttestationFault? = nil, at now: Date = Date()) -> [UInt8] {
        let clientHash = fault == .otherClientData ? sha256(hash, [0]) : hash
        let appID = fault == .otherApp ? appID + ".clone" : appID
        let signed = authenticatorData(appID: appID, counter: fault == .usedKey ? 1 : 0, credential: credential(fault))
        let (issuer, intermediates) = issuer(fault, at: now)
        let leaf = leaf(
            by: issuer, appID: appID, nonce: sha256(signed, clientHash), fault: fault, at: now)

        var statement: [(CBOR, CBOR)] = [(.text("x5c"), .array(([leaf] + intermediates).map(CBOR.bytes)))]
        if fault != .missingReceipt {
            statement.append(
                (.text("receipt"), .bytes(receipt(for: leaf, clientHash: clientHash, fault: fault, at: now))))
        }
        let format = fault == .otherFormat ? "packed" : "apple-appattest"
        let object = CBOR.fields(["fmt": .text(format), "attStmt": .map(statement), "authData": .bytes(signed)]).encoded
        return fault == .truncated ? object.dropLast() : object
    }

    /// What a debug device sends in its place.
    package func attest(_ clientData: [UInt8], withDebugSecret secret: String) -> [UInt8] {
        let signed = authenticatorData(appID: appID, counter: 0, credential: credential(nil))
        let mac = HMACKey(Array(secret.utf8)).code(of: signed + sha256(clientData))
        let statement = CBOR.fields(["mac": .bytes(mac)])
        return CBOR.fields(["fmt": .text(DebugAttestation.format), "attStmt": statement, "authData": .bytes(signed)])
            .encoded
    }

    /// What `generateAssertion` returns for the SHA-256 of `clientData`.
    package mutating func assert(_ clientData: [UInt8], fault: AssertionFault? = nil) -> [UInt8] {
        assert(hash: sha256(clientData), fault: fault)
    }

    package mutating func assert(hash: [UInt8], fault: AssertionFault? = nil) -> [UInt8] {
        if fault != .repeatedCounter { counter &+= 1 }
        let signed = authenticatorData(appID: fault == .otherApp ? appID + ".clone" : appID, counter: counter)
        let nonce = sha256(signed, fault == .otherClientData ? sha256(hash, [0]) : hash)
        let signature = (fault == .otherKey ? SigningKey() : key).sign(nonce)
        let object = CBOR.fields(["signature": .bytes(signature), "authenticatorData": .bytes(signed)]).encoded
        return fault == .truncated ? object.dropLast() : object
    }

    /// What Apple's server returns in exchange for this key's last receipt.
    package func refreshedReceipt(riskMetric: UInt32, fault: ReceiptFault? = nil, at now: Date = Date()) -> [UInt8] {
        let hash = secureRandomBytes(32)
        let expiredLeaf = leaf(by: authority.intermediate, appID: appID, nonce: hash, fault: .expiredLeaf, at: now)
        return SimulatedReceipt(
            authority: authority, appID: appID, environment: environment, leaf: expiredLeaf, clientHash: hash,
            riskMetric: riskMetric, fault: fault, now: now
        ).encoded
    }

    private func authenticatorData(appID: String, counter: UInt32, credential: [UInt8] = []) -> [UInt8] {
        var bytes = sha256(Array(appID.utf8)) + [profile.flags]
        bytes.append(bigEndian: UInt64(counter), width: 4)
        return bytes + credential + profile.authenticatorExtensions(for: build)
    }

    private func credential(_ fault: AttestationFault?) -> [UInt8] {
        let isProduction = (environment == .production) != (fault == .otherEnvironment)
        let aaguid = Array((isProduction ? "appattest\0\0\0\0\0\0\0" : "appattestdevelop").utf8)
        let id = fault == .otherCredential ? secureRandomBytes(32) : publicKey.id.bytes
        let coseKey = CBOR.map([
            (.integer(1), .integer(2)), (.integer(3), .integer(-7)), (.integer(-1), .integer(1)),
            (.integer(-2), .bytes(Array(publicKey.point[1..<33]))),
            (.integer(-3), .bytes(Array(publicKey.point[33...]))),
        ])
        return aaguid + [0, 32] + id + coseKey.encoded
    }

    /// Who signs the leaf, and the certificates that follow it in the chain.
    private func issuer(_ fault: AttestationFault?, at now: Date) -> (CertifiedKey, [[UInt8]]) {
        let issuer: CertifiedKey =
            switch fault {
            case .untrustedChain, .forgedLeaf: TestAuthority(at: now).intermediate
            case .issuedUnderReceiptRoot: authority.receiptIntermediate
            case .issuerIsNoAuthority:
                .issue("Test Device", to: SigningKey(), by: authority.root, as: .endEntity, valid: now.days(-1, to: 1))
            case .expiredIntermediate:
                .issue("Test Old CA", to: SigningKey(), by: authority.root, as: .authority, valid: now.days(-9, to: -1))
            default: authority.intermediate
            }
        let shown = fault == .forgedLeaf ? authority.intermediate : issuer
        return (issuer, fault == .missingIntermediate ? [] : [shown.certificate])
    }

    private func leaf(
        by issuer: CertifiedKey, appID: String, nonce: [UInt8], fault: AttestationFault?, at now: Date
    ) -> [UInt8] {
        // In days from now. A real leaf starts a day before its attestation, and lasts three.
        let start: Double =
            switch fault {
            case .expiredLeaf: -4
            case .futureLeaf: 1
            default: -1
            }
        return CertifiedKey.issue(
            hex(publicKey.id.bytes), to: fault == .otherCertifiedKey ? SigningKey() : key, by: issuer, as: .endEntity,
            valid: now.days(start, to: start + 3),
            extensions: profile.leafExtensions(appID: appID, nonce: nonce, hasFullSecurity: fault != .reducedSecurity)
        ).certificate
    }

    private func receipt(for leaf: [UInt8], clientHash: [UInt8], fault: AttestationFault?, at now: Date) -> [UInt8] {
        let receiptFault: ReceiptFault? = if case .receipt(let inner) = fault { inner } else { nil }
        return SimulatedReceipt(
            authority: authority, appID: appID, environment: environment, leaf: leaf,
            clientHash: fault == .receiptForOtherClientData ? sha256(clientHash) : clientHash,
            riskMetric: fault == .refreshedReceipt ? 1 : nil, fault: receiptFault, now: now
        ).encoded
    }
}
