package import AttestModel
import AttestVerifier
import CAttestMessages

extension AttestRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__AttestRequest.decode(bytes) { (wire) throws(CallFailure) in
            AttestRequest(
                Proof(
                    app: wire.app.name, subject: try Subject(wire.subject), keyID: wire.key_id.bytes,
                    object: wire.attestation.bytes, challenge: wire.challenge.bytes,
                    signedContent: .init(field: wire.signed_content_case.rawValue, wire.client_data)))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__AttestRequest.encode { wire, arena in
            wire.app = arena.bytes(proof.app)
            wire.subject = arena.bytes(proof.subject.bytes)
            wire.key_id = arena.bytes(proof.keyID)
            wire.attestation = arena.bytes(proof.object)
            wire.challenge = arena.bytes(proof.challenge)
            wire.signed_content_case.rawValue = proof.signedContent.fieldNumber
            wire.client_data = arena.bytes(proof.signedContent.fieldValue(challenge: proof.challenge))
        }
    }
}

extension AssertRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__AssertRequest.decode(bytes) { (wire) throws(CallFailure) in
            let proof = Proof(
                app: wire.app.name, subject: try Subject(wire.subject), keyID: wire.key_id.bytes,
                object: wire.assertion.bytes, challenge: wire.challenge.bytes,
                signedContent: .init(field: wire.signed_content_case.rawValue, wire.client_data))
            return AssertRequest(
                proof, wantsNextChallenge: wire.want_next_challenge != 0, wantsToken: wire.want_token != 0,
                labels: RequestLabels(action: wire.action, clientVersion: wire.client_version))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__AssertRequest.encode { wire, arena in
            wire.app = arena.bytes(proof.app)
            wire.subject = arena.bytes(proof.subject.bytes)
            wire.key_id = arena.bytes(proof.keyID)
            wire.assertion = arena.bytes(proof.object)
            wire.challenge = arena.bytes(proof.challenge)
            wire.signed_content_case.rawValue = proof.signedContent.fieldNumber
            wire.client_data = arena.bytes(proof.signedContent.fieldValue(challenge: proof.challenge))
            wire.want_next_challenge = wantsNextChallenge ? 1 : 0
            wire.want_token = wantsToken ? 1 : 0
            wire.action = arena.bytes(labels.action)
            wire.client_version = arena.bytes(labels.clientVersion)
        }
    }
}

// The oneof is a C union with the field's number beside it, and both requests use the same numbers.
extension Proof.SignedContent {
    private static let dataField = ATTESTD__V1__ASSERT_REQUEST__SIGNED_CONTENT_CLIENT_DATA.rawValue
    private static let hashField = ATTESTD__V1__ASSERT_REQUEST__SIGNED_CONTENT_CLIENT_DATA_HASH.rawValue

    fileprivate init(field: UInt32, _ value: ProtobufCBinaryData) {
        self =
            switch field {
            case Self.dataField: .clientData(value.bytes)
            case Self.hashField: .clientDataHash(value.bytes)
            default: .challengeText
            }
    }

    fileprivate var fieldNumber: UInt32 {
        switch self {
        case .clientData, .request: Self.dataField
        case .clientDataHash: Self.hashField
        case .challengeText: 0
        }
    }

    fileprivate func fieldValue(challenge: [UInt8]) -> [UInt8] {
        switch self {
        case .request(let request): request.signedText(challenge: challenge)
        case .clientData(let bytes), .clientDataHash(let bytes): bytes
        case .challengeText: []
        }
    }
}

extension AttestResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__AttestResponse.decode(bytes) { (wire) throws(CallFailure) in
            AttestResponse(
                verdict: try Verdict(wire.verdict), key: try (wire.key?.pointee).map(EnrolledKey.init),
                build: (wire.build?.pointee).map(Build.init), system: (wire.system?.pointee).map(DeviceSystem.init))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__AttestResponse.encode { wire, arena in
            wire.verdict = arena.verdict(verdict)
            wire.key = key.map { arena.key(PortableKey($0)) }
            wire.system = system.map(arena.system)
            wire.build = build.map(arena.build)
        }
    }
}

extension AssertResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__AssertResponse.decode(bytes) { (wire) throws(CallFailure) in
            AssertResponse(
                verdict: try Verdict(wire.verdict), counter: wire.counter, build: (wire.build?.pointee).map(Build.init),
                risk: (wire.risk?.pointee).map(Risk.init),
                nextChallenge: Challenge(wire.next_challenge, wire.next_challenge_expires_at),
                token: wire.token_expires_at.map { Token(text: wire.token.text, expiresAt: $0.pointee.date) })
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__AssertResponse.encode { wire, arena in
            wire.verdict = arena.verdict(verdict)
            wire.counter = counter
            wire.build = build.map(arena.build)
            wire.risk = risk.map(arena.risk)
            wire.next_challenge = arena.bytes(nextChallenge?.text ?? [])
            wire.next_challenge_expires_at = arena.timestamp(nextChallenge?.expiresAt)
            wire.token = arena.bytes(token?.text ?? "")
            wire.token_expires_at = arena.timestamp(token?.expiresAt)
        }
    }
}

extension RequestLabels {
    init(action: ProtobufCBinaryData, clientVersion: ProtobufCBinaryData) {
        self.init(action: action.name, clientVersionBytes: clientVersion.bytes)
    }
}
