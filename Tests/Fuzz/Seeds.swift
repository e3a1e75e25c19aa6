import AttestAPI
import AttestCrypto
import AttestHTTP
import AttestModel
import AttestSignatureCases
import AttestSimulator
import AttestSupport
import FoundationEssentials

@testable import AttestService
@testable import AttestVerifier

/// Genuine objects from the simulator, and a verifier that accepts them.
struct Seeds: Sendable {
    static let shared = try! Seeds()

    let verifier: AppAttestVerifier
    let key: PublicKey
    let clientData = ClientData("challenge".utf8, containing: "challenge".utf8)
    let now = Date()
    let subject: Subject
    let app = AppSettings(name: "shop", appID: "ABCDE12345.com.example.shop")
    let tokens = TokenAuthority(keys: [TokenKey(SigningKey())], issuer: "attestd")
    let rules: AppRules
    let debugSecret = DebugSecret(name: "ci", text: "secret")
    let issuer: Issuer
    private(set) var issuerKeys: [IssuerKey] = []
    /// What was really signed. A mutation that verifies and has anything else is a forgery.
    private(set) var signedParts: Set<[UInt8]> = []
    private var inputs: [Parser: [[UInt8]]] = [:]

    private init() throws {
        let authority = TestAuthority()
        let appID = app.appID
        rules = AppRules(app)
        let url = HTTPResource("http://127.0.0.1/")!
        let settings = IssuerSettings(header: "x", keysURL: url, name: "attestd", audience: app.name, allowedSubs: nil)
        issuer = Issuer(provider: "other", settings: settings, keys: IssuerKeys(at: url), appScope: [])
        subject = try Subject(Array("user-1".utf8))
        let signed = Array("challenge".utf8)
        verifier = AppAttestVerifier(
            appID: appID, environment: .development, roots: try TrustRoots(pem: authority.rootsPEM))
        let signingKey = SigningKey()
        key = try PublicKey(point: signingKey.point)
        for profile in DeviceProfile.allCases {
            var device = SimulatedDevice(authority: authority, appID: appID, profile: profile, key: signingKey)
            let objects = [device.attest(signed, at: now), device.assert(signed)]
            let attestation = try Attestation(objects[0])
            let assertion = try Assertion(objects[1])
            let receipts = [attestation.receipt, device.refreshedReceipt(riskMetric: 3, at: now)]
            let payloads = try receipts.map { try Receipt($0).envelope.content }
            let authenticatorData = [attestation.authenticatorData.bytes, assertion.authenticatorData.bytes]
            signedParts.formUnion(payloads + authenticatorData)
            inputs[.cbor, default: []] += objects + [Array(Base64.encode(objects[1]).utf8)]
            inputs[.cbor, default: []].append(device.attest(signed, withDebugSecret: "secret"))
            inputs[.der, default: []] += attestation.certificates
            inputs[.authenticatorData, default: []] += authenticatorData
            inputs[.receipt, default: []] += receipts + payloads
            inputs[.receipt, default: []] += ReceiptFault.allCases.map {
                device.refreshedReceipt(riskMetric: 3, fault: $0, at: now)
            }
            inputs[.grpc, default: []] += try requests(carrying: objects[1])
            let enrolment =
                #"{"key_id":"\#(key.id)","attestation":"\#(Base64.encode(objects[0]))","challenge":"\u0041"}"#
            inputs[.enrolment, default: []].append(Array(enrolment.utf8))
        }
        let token = tokens.issue(for: EnrolledKey(publicKey: key, subject: subject, attestedAt: now), in: app, at: now)
        inputs[.token] = [Array((token?.text ?? "").utf8)]
        addIssuerSeeds()
        let point = Base64.encode(key.point)
        inputs[.keyFile] = [
            Array("subject,public_key,counter,created_at\nann,\(point),\"1,200\",2026-01-02 03:04\n".utf8),
            Array(#"{"subject":"ann","public_key":"\#(point)","risk":{"metric":1,"reported_at":"2026-01-02"}}"#.utf8),
        ]
        inputs[.json] = [
            #"{"app":"shop","method":"GET","headers":{"App-Attest-Token":"a"},"body":"AAEC","window":"1.5s"}"#,
            #"{"policy":{"enforcePercent":1.5,"ramp":{"endsAt":"2026-01-02T03:04:05.25Z"}},"updateMask":"ramp","expected_version":"1"}"#,
            #"{"keys":[{"publicKey":"\#(point)","counter":7,"risk":{"metric":1}}],"dryRun":true}"#,
        ].map { Array($0.utf8) }
        inputs[.yaml] = [Array("listen: 127.0.0.1:1\napps:\n  - name: shop\n    actions: [{name: pay}]\n".utf8)]
        let head = "POST /v1/shop/check?a HTTP/1.1\r\nHost: a\r\n"
        inputs[.http] = [
            Array("\(head)Content-Length: 2\r\n\r\n{}\(head)\r\n".utf8),
            Array("\(head)Transfer-Encoding: chunked\r\n\r\n2;a=b\r\n{}\r\n0\r\nTrailer: 1\r\n\r\n".utf8),
            Array(
                "\(head)Expect: 100-continue\r\nContent-Length: 1\r\n\r\nx\(head)\r\n\(head)Connection: close\r\n\r\n\(head)\r\n"
                    .utf8),
        ]
        inputs[.signatures] = (1...VectorRoutine.width).map { secureRandomBytes($0 * SignatureCase.size) }
    }

    /// Our own token and key stand for another issuer's. An RSA key is added, with a token that it has not signed.
    private mutating func addIssuerSeeds() {
        func part(_ bytes: [UInt8]) -> [UInt8] {
            var text: [UInt8] = []
            Base64.appendForURL(bytes, to: &text)
            return text
        }
        let modulus = String(decoding: part([0xC1] + secureRandomBytes(254) + [1]), as: UTF8.self)
        let keySet = #"{"keys":[\#(tokens.keys[0].jwk),{"kty":"RSA","kid":"r","e":"AQAB","n":"\#(modulus)"}]}"#
        let parts = [Array(#"{"alg":"RS256","kid":"r"}"#.utf8), Array("{}".utf8), [1] + secureRandomBytes(255)]
        inputs[.keySet] = [Array(keySet.utf8)]
        inputs[.issuerToken] = inputs(for: .token) + [Array(parts.map(part).joined(separator: ".".utf8))]
        issuerKeys = (try? IssuerKey.usableKeys(inSet: Array(keySet.utf8))) ?? []
        precondition(issuerKeys.count == 2)
    }

    func inputs(for parser: Parser) -> [[UInt8]] {
        inputs[parser] ?? []
    }

    private func requests(carrying object: [UInt8]) throws -> [[UInt8]] {
        let proof = Proof(
            app: "shop", subject: subject, keyID: Array("\(key.id)".utf8), object: object, challenge: [65],
            signedContent: .clientData([65]))
        var change = PolicyUpdate()
        change.fields = [.admitPercent, .failOpen]
        let row = PortableKey(EnrolledKey(publicKey: key, subject: subject, attestedAt: now), receipt: [1])
        var headers = AppHeaders()
        headers.assertion = object
        let http = AppRequest(method: Array("POST".utf8), path: Array("/pay".utf8), body: .whole([65]))
        let messages = [
            CheckRequest(app: "shop", subject: subject, action: "pay", http: http, headers: headers).encoded,
            AssertRequest(proof, wantsNextChallenge: true).encoded, AttestRequest(proof).encoded,
            ChallengeRequest(app: "shop", subject: subject, purpose: .attest).encoded,
            UpdatePolicyRequest(app: "shop", change: change).encoded,
            GetStatsRequest(app: "shop", window: .seconds(60)).encoded,
            ImportKeysRequest(app: "shop", keys: [row, row], isDryRun: true).encoded,
            RevokeKeyRequest(app: "shop", keyID: key.id, note: "why").encoded,
        ]
        return messages.map { message in
            var framed: [UInt8] = []
            framed.append(bigEndian: UInt64(message.count), width: 5)
            return framed + message
        }
    }
}
