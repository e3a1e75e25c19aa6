package import AttestCrypto
package import AttestHTTP
import AttestSupport
package import AttestVerifier
package import FoundationEssentials

/// Answers as Apple's risk metric and DeviceCheck services are known to, and refuses what they would refuse.
package struct AppleStandIn: Sendable {
    package let teamID: String
    package let keyID = "TESTKEY001"
    private let authority: TestAuthority
    private let environment: AppEnvironment
    private let key: SigningKey
    private let deviceCheck = SimulatedDeviceCheck()

    package init(
        authority: TestAuthority, teamID: String, environment: AppEnvironment = .development,
        key: SigningKey = SigningKey()
    ) {
        self.authority = authority
        self.teamID = teamID
        self.environment = environment
        self.key = key
    }

    /// The `.p8` file whose tokens it accepts.
    package var keyFileText: String {
        key.pem
    }

    package func answer(_ request: HTTPRequest, at now: Date = Date()) -> HTTPReply {
        guard request.method == "POST" else { return HTTPReply(405, "Method Not Allowed") }
        let authorization = request.authorization ?? ""
        if request.path == "/v1/attestationData" {
            return accepts(authorization, at: now) ? redeem(request.body, at: now) : HTTPReply(401)
        }
        guard authorization.hasPrefix("Bearer ") else {
            return HTTPReply(400, "Missing or badly formatted authorization token")
        }
        guard accepts(String(authorization.dropFirst("Bearer ".count)), at: now) else {
            return HTTPReply(401, "Unable to verify authorization token")
        }
        return deviceCheck.answer(request, at: now)
    }

    private func accepts(_ token: String, at now: Date) -> Bool {
        struct Header: Decodable {
            let alg: String
            let kid: String
        }
        struct Claims: Decodable {
            let iss: String
            let iat: Double
        }
        let texts = token.split(separator: ".")
        let parts = texts.compactMap { Base64.decode(Array($0.utf8)) }
        guard texts.count == 3, parts.count == 3, let signature = P256.Signature(raw: parts[2]),
            !token.contains(where: "+/= ".contains),
            let header = try? JSONDecoder().decode(Header.self, from: Data(parts[0])),
            let claims = try? JSONDecoder().decode(Claims.self, from: Data(parts[1]))
        else { return false }
        return (header.alg, header.kid, claims.iss) == ("ES256", keyID, teamID)
            && (-60...3600).contains(now.timeIntervalSince1970 - claims.iat)
            && P256.isSignature(signature, ofDigest: sha256(Array("\(texts[0]).\(texts[1])".utf8)), by: key.point)
    }

    /// Each simulated key is the only one on its device, so the metric is 1.
    private func redeem(_ body: [UInt8], at now: Date) -> HTTPReply {
        guard let bytes = Base64.decode(body), Base64.encode(bytes).utf8.elementsEqual(body),
            let receipt = try? Receipt(bytes), let roots = try? TrustRoots(pem: authority.rootsPEM)
        else { return HTTPReply(400, "Bad Payload") }
        let payload = receipt.payload
        let appID = String(decoding: receipt.payload.appID, as: UTF8.self)
        let verifier = AppAttestVerifier(appID: appID, environment: environment, roots: roots)
        guard (try? verifier.verifyAllButDates(receipt, of: payload.publicKey)) != nil else {
            return HTTPReply(400, "Bad Payload")
        }
        guard payload.environment.elementsEqual(SimulatedReceipt.name(of: environment).utf8) else {
            return HTTPReply(400, "Incorrect Environment")
        }
        guard now >= payload.notBefore ?? now else { return HTTPReply(304) }
        // A leaf's validity starts a day before its attestation.
        guard now < payload.certificate.notBefore + 31 * 86400 else { return HTTPReply(404, "No Data Found") }
        let next = SimulatedReceipt(
            authority: authority, appID: appID, environment: environment, leaf: payload.certificate.der,
            clientHash: secureRandomBytes(32), riskMetric: 1, fault: nil, now: now)
        return HTTPReply(200, Base64.encode(next.encoded))
    }
}
