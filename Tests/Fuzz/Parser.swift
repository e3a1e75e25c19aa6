import AttestAPI
import AttestCrypto
import AttestModel
import AttestSignatureCases
import AttestSupport
import AttestVector

@testable import AttestGRPC
@testable import AttestHTTP
@testable import AttestServer
@testable import AttestService
@testable import AttestTools
@testable import AttestVerifier

/// What can be fuzzed. Besides neither trapping nor being slow, each must keep a promise.
enum Parser: String, CaseIterable {
    case cbor
    case der
    case authenticatorData = "authenticator-data"
    case receipt
    case grpc
    case token
    case issuerToken = "issuer-token"
    case keySet = "key-set"
    case enrolment
    case signatures
    case http
    case keyFile = "key-file"
    case yaml
    case json

    private static let reflection = Reflection(services: [AppAttestRPC.service])
    private static let checker = SignatureChecker(vector: try? CryptoMB.routine())

    func exercise(with input: [UInt8]) {
        switch self {
        case .cbor: Self.verifyProof(input)
        case .der: Self.readCertificate(input)
        case .authenticatorData: Self.readAuthenticatorData(input)
        case .receipt: Self.verifyReceipt(input)
        case .grpc: Self.readMessages(input)
        case .token: Self.checkToken(input)
        case .issuerToken: Self.checkIssuerToken(input)
        case .keySet: Self.readKeySet(input)
        case .enrolment: Self.verifyEnrolment(input)
        case .http: HTTPConversation.exercise(with: input)
        case .keyFile: Self.readKeyFile(input)
        case .json: Self.transcode(input)
        case .yaml: Self.readYAML(input)
        case .signatures: Self.compareSignatures(input)
        }
    }

    private static func compareSignatures(_ input: [UInt8]) {
        let cases = SignatureCase.all(in: Array(input.prefix(checker.batchSize * SignatureCase.size)))
        precondition(checker.lanesThatDifferFromOpenSSL(in: cases).isEmpty)
    }

    private static func verifyEnrolment(_ input: [UInt8]) {
        guard let enrolment = Enrolment(json: input) else { return }
        precondition(input.contains(UInt8(ascii: "{")))
        _ = try? KeyID(base64: enrolment.keyID)
        verifyProof(enrolment.attestation)
    }

    private static func readKeyFile(_ input: [UInt8]) {
        var unread = input
        var rows = try? keyRows(
            in: LineReader {
                defer { unread = [] }
                return unread
            })
        // Each row has a cost of its own, so many short ones would look slow.
        for _ in 0..<4 {
            guard let row = try? rows?.next() else { return }
            guard let key = try? KeyCells(cells: row.cells.get(), dateOrder: nil).key() else { continue }
            precondition(!key.subject.isEmpty)
        }
    }

    /// What has been read once must mean the same when it is written and read again.
    private static func transcode(_ input: [UInt8]) {
        _ = try? gunzipped(input, atMost: 1 << 16)
        for type in ["CheckRequest", "UpdatePolicyRequest", "ImportKeysRequest", "GetReadinessRequest"].map({
            "attestd.v1.\($0)"
        }) {
            guard let message = try? Transcoder.message(ofType: type, fromJSON: input) else { continue }
            let json = Transcoder.json(ofMessage: message, ofType: type)
            precondition(String(validating: json, as: UTF8.self) != nil)
            guard let again = try? Transcoder.message(ofType: type, fromJSON: json) else { continue }
            let settled = Transcoder.json(ofMessage: again, ofType: type)
            precondition(settled == json || json.offset(of: Array("updateMask".utf8)) != nil)
        }
    }

    private static func readYAML(_ input: [UInt8]) {
        // Aliases may make a small file stand for a large one, up to the stated limit.
        guard !input.contains(UInt8(ascii: "*")), let yaml = try? YAML.parse(input) else { return }
        let source = Setting.Source(file: "fuzz.yaml", environment: [:], files: ConfigurationFiles())
        _ = try? Section(Setting(yaml: yaml, name: "", source: source), allowing: ["listen", "apps"])
    }

    private static func checkToken(_ input: [UInt8]) {
        let seeds = Seeds.shared
        guard let pending = try? seeds.tokens.beginChecking(input) else { return }
        pending.signature.runWithOpenSSL()
        guard (try? seeds.tokens.finishChecking(pending, of: seeds.subject, in: seeds.rules)) != nil else { return }
        let signed = input.prefix(input.lastIndex(of: UInt8(ascii: ".")) ?? 0)
        precondition(seeds.inputs(for: .token)[0].starts(with: signed + ".".utf8))
    }

    private static func checkIssuerToken(_ input: [UInt8]) {
        let seeds = Seeds.shared
        guard (try? seeds.issuer.check(input, against: seeds.issuerKeys, at: seeds.now)) != nil else { return }
        let signed = input.prefix(input.lastIndex(of: UInt8(ascii: ".")) ?? 0)
        precondition(seeds.inputs(for: .issuerToken)[0].starts(with: signed + ".".utf8))
    }

    /// No key that a mutation makes can have signed the token with an RSA signature.
    private static func readKeySet(_ input: [UInt8]) {
        let seeds = Seeds.shared
        let keys = (try? IssuerKey.usableKeys(inSet: input)) ?? []
        precondition((try? seeds.issuer.check(seeds.inputs(for: .issuerToken)[1], against: keys, at: seeds.now)) == nil)
    }

    private static func verifyProof(_ input: [UInt8]) {
        let seeds = Seeds.shared
        var reader = CBORReader(input[...])
        try? reader.skip()
        if let assertion = try? Assertion(input),
            (try? seeds.verifier.verify(assertion, by: seeds.key, over: seeds.clientData, after: 0)) != nil
        {
            precondition(seeds.signedParts.contains(assertion.authenticatorData.bytes))
        }
        if let debug = try? DebugAttestation(input),
            (try? seeds.verifier.verify(debug, of: seeds.key.id, over: seeds.clientData, secrets: [seeds.debugSecret]))
                != nil
        {
            precondition(seeds.signedParts.contains(debug.authenticatorData.bytes))
        }
        if let attestation = try? Attestation(input),
            (try? seeds.verifier.verify(attestation, of: seeds.key.id, over: seeds.clientData, at: seeds.now)) != nil
        {
            precondition(seeds.signedParts.contains(attestation.authenticatorData.bytes))
        }
    }

    private static func readCertificate(_ input: [UInt8]) {
        for rules in [ASN1Reader.Rules.der, .ber] {
            var reader = ASN1Reader(input[...], rules: rules)
            var read: [UInt8] = []
            while let element = try? reader.readAny() { read += element.encoded }
            precondition(input.starts(with: read))
        }
        _ = try? PublicKey(anyForm: input)
        guard let certificate = try? Certificate(der: input) else { return }
        precondition(!(certificate.name + certificate.issuerName).utf8.contains { $0 < 0x20 })
        _ = (try? certificate.publicKey(), certificate.appID, try? certificate.checkMacSecurity())
        try? certificate.checkNonce(is: [])
    }

    private static func readAuthenticatorData(_ input: [UInt8]) {
        for data in [try? AuthenticatorData.ofAssertion(input), try? AuthenticatorData.ofAttestation(input).0] {
            guard let data else { continue }
            precondition(data.bytes == input)
            try? BuildRules(allowedCategories: [.appStore], deniedBundleVersions: ["1"]).check(data.build)
        }
    }

    private static func verifyReceipt(_ input: [UInt8]) {
        let seeds = Seeds.shared
        _ = try? ReceiptPayload(input)
        if let receipt = try? Receipt(input), (try? seeds.verifier.verify(receipt, of: seeds.key, at: seeds.now)) != nil
        {
            precondition(seeds.signedParts.contains(receipt.envelope.content))
        }
    }

    private static func readMessages(_ input: [UInt8]) {
        let messages = deframe(input, inPiecesOf: max(1, input.count))
        precondition(messages == deframe(input, inPiecesOf: 7))
        let types: [any WireDecodable.Type] = [
            ChallengeRequest.self, AttestRequest.self, AssertRequest.self, EvaluateRequest.self, GetPolicyRequest.self,
            UpdatePolicyRequest.self, GetStatsRequest.self, SubjectRequest.self, RevokeKeyRequest.self,
            ImportKeysRequest.self, ExportKeysRequest.self, RefreshRiskRequest.self, DeviceTokenRequest.self,
            UpdateBitsRequest.self, ClaimOfferRequest.self, HealthRequest.self, CheckRequest.self, EnvoyRequest.self,
            UpdateActionPolicyRequest.self, BlockSubjectRequest.self, LinkAccountRequest.self, PruneKeysRequest.self,
            RotateSecretRequest.self, PageRequest.self, ExemptSubjectRequest.self, DeleteSubjectRequest.self,
            ImportSubjectsRequest.self, IssueTokenRequest.self, ReadinessRequest.self, HistoryRequest.self,
        ]
        // Most mutations break the length, so what follows the prefix counts as a message too.
        for message in messages.prefix(2) + [Array(input.dropFirst(MessageDeframer.prefixSize))] {
            for type in types { _ = try? type.init(decoding: message) }
            _ = try? reflection.answer(message)
            for dialect in [CheckSkim.Dialect.attestd, .envoy] {
                var skim = CheckSkim(of: dialect, subjectHeaders: [])
                message.withUnsafeBytes { skim.read($0) }
                _ = skim.request(subjectHeader: nil)
            }
            if let request = try? AssertRequest(decoding: message) {
                precondition((try? AssertRequest(decoding: request.encoded))?.proof.object == request.proof.object)
            }
        }
    }

    private static func deframe(_ input: [UInt8], inPiecesOf size: Int) -> [[UInt8]] {
        var deframer = MessageDeframer()
        var messages: [[UInt8]] = []
        try? input.withUnsafeBytes { bytes in
            for start in stride(from: 0, to: bytes.count, by: size) {
                var piece = UnsafeRawBufferPointer(rebasing: bytes[start...].prefix(size))
                while !piece.isEmpty { if let message = try deframer.next(from: &piece) { messages.append(message) } }
            }
        }
        return messages
    }
}
