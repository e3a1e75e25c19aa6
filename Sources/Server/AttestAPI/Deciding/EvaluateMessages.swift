package import AttestModel
import CAttestMessages

extension EvaluateRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__EvaluateRequest.decode(bytes) { (wire) throws(CallFailure) in
            EvaluateRequest(
                app: wire.app.name, subject: try Subject(wire.subject), claimsUnsupported: wire.unsupported != 0,
                labels: RequestLabels(action: wire.action, clientVersion: wire.client_version))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__EvaluateRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
            wire.unsupported = claimsUnsupported ? 1 : 0
            wire.action = arena.bytes(labels.action)
            wire.client_version = arena.bytes(labels.clientVersion)
        }
    }
}

extension EvaluateResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__EvaluateResponse.decode(bytes) { (wire) throws(CallFailure) in
            EvaluateResponse(verdict: try Verdict(wire.verdict), subjectHasKeys: wire.subject_has_keys != 0)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__EvaluateResponse.encode { wire, arena in
            wire.verdict = arena.verdict(verdict)
            wire.subject_has_keys = subjectHasKeys ? 1 : 0
        }
    }
}
