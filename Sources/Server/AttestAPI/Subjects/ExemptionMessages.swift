package import AttestModel
import CAttestMessages
import FoundationEssentials

extension ExemptSubjectRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ExemptSubjectRequest.decode(bytes) { (wire) throws(CallFailure) in
            ExemptSubjectRequest(
                app: wire.app.name, subject: try Subject(wire.subject),
                duration: wire.duration?.pointee.duration ?? .zero,
                note: wire.note.text)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ExemptSubjectRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
            wire.duration = arena.duration(duration)
            wire.note = arena.bytes(note)
        }
    }
}

extension ExemptSubjectResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ExemptSubjectResponse.decode(bytes) { wire in
            ExemptSubjectResponse(
                exemptUntil: wire.exempt_until?.pointee.date,
                installations: subjects(wire.n_installations, wire.installations))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ExemptSubjectResponse.encode { wire, arena in
            wire.exempt_until = arena.timestamp(exemptUntil)
            arena.setList(count: &wire.n_installations, items: &wire.installations, subjects: installations)
        }
    }
}
