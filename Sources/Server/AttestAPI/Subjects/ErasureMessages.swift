package import AttestModel
import CAttestMessages

extension DeleteSubjectRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__DeleteSubjectRequest.decode(bytes) { (wire) throws(CallFailure) in
            DeleteSubjectRequest(
                app: wire.app.name, subject: try Subject(wire.subject),
                withInstallations: wire.without_installations == 0)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__DeleteSubjectRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
            // During an upgrade, a command may reach a server that reads only the first of these.
            wire.with_installations = withInstallations ? 1 : 0
            wire.without_installations = withInstallations ? 0 : 1
        }
    }
}

extension DeleteSubjectResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__DeleteSubjectResponse.decode(bytes) { wire in
            var response = DeleteSubjectResponse()
            response.deletedKeys = Int(wire.deleted_keys)
            response.keptInstallations = subjects(wire.n_kept_installations, wire.kept_installations)
            response.erasedInstallations = subjects(wire.n_erased_installations, wire.erased_installations)
            return response
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__DeleteSubjectResponse.encode { wire, arena in
            wire.deleted_keys = UInt32(deletedKeys)
            arena.setList(
                count: &wire.n_kept_installations, items: &wire.kept_installations, subjects: keptInstallations)
            arena.setList(
                count: &wire.n_erased_installations, items: &wire.erased_installations, subjects: erasedInstallations)
        }
    }
}
