package import AttestModel
import AttestVerifier
import CAttestMessages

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
