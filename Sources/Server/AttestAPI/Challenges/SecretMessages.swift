package import AttestModel
import CAttestMessages
import FoundationEssentials

extension RotateSecretRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__RotateChallengeSecretRequest.decode(bytes) { wire in
            RotateSecretRequest(isImmediate: wire.immediately != 0, note: wire.note.text)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__RotateChallengeSecretRequest.encode { wire, arena in
            wire.immediately = isImmediate ? 1 : 0
            wire.note = arena.bytes(note)
        }
    }
}

extension RotateSecretResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__RotateChallengeSecretResponse.decode(bytes) { wire in
            RotateSecretResponse(oldAcceptedUntil: wire.old_accepted_until?.pointee.date ?? .distantPast)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__RotateChallengeSecretResponse.encode { wire, arena in
            wire.old_accepted_until = arena.timestamp(oldAcceptedUntil)
        }
    }
}
