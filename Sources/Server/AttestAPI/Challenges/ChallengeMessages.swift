package import AttestModel
import CAttestMessages

extension ChallengeRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ChallengeRequest.decode(bytes) { (wire) throws(CallFailure) in
            let purpose: ChallengePurpose =
                switch wire.purpose {
                case ATTESTD__V1__PURPOSE__PURPOSE_ATTEST: .attest
                case ATTESTD__V1__PURPOSE__PURPOSE_ASSERT: .assert
                default: throw .invalidArgument("purpose must be PURPOSE_ATTEST or PURPOSE_ASSERT")
                }
            return ChallengeRequest(
                app: wire.app.name, subject: try Subject(wire.subject), purpose: purpose, isReusable: wire.reusable != 0
            )
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ChallengeRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
            wire.reusable = isReusable ? 1 : 0
            wire.purpose =
                purpose == .attest ? ATTESTD__V1__PURPOSE__PURPOSE_ATTEST : ATTESTD__V1__PURPOSE__PURPOSE_ASSERT
        }
    }
}

extension ChallengeResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ChallengeResponse.decode(bytes) { (wire) throws(CallFailure) in
            ChallengeResponse(
                reason: try Reason(wire.reason), challenge: Challenge(wire.challenge, wire.expires_at),
                retryAfter: wire.retry_after?.pointee.duration)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ChallengeResponse.encode { wire, arena in
            wire.reason = Attestd__V1__Reason(reason.rawValue)
            wire.challenge = arena.bytes(challenge?.text ?? [])
            wire.expires_at = arena.timestamp(challenge?.expiresAt)
            wire.retry_after = arena.duration(retryAfter)
        }
    }
}

extension Challenge {
    init?(_ text: ProtobufCBinaryData, _ expiry: UnsafeMutablePointer<Google__Protobuf__Timestamp>?) {
        guard text.len > 0, let expiry else { return nil }
        self.init(text: text.bytes, expiresAt: expiry.pointee.date)
    }
}
