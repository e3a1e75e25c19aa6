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
