package import AttestModel
import CAttestMessages
import FoundationEssentials

extension BlockSubjectRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__BlockSubjectRequest.decode(bytes) { (wire) throws(CallFailure) in
            BlockSubjectRequest(
                app: wire.app.name, subject: try Subject(wire.subject), lifts: wire.lift != 0, note: wire.note.text,
                withInstallations: wire.without_installations == 0)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__BlockSubjectRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
            wire.lift = lifts ? 1 : 0
            wire.note = arena.bytes(note)
            // During an upgrade, a command may reach a server that reads only the first of these.
            wire.with_installations = withInstallations ? 1 : 0
            wire.without_installations = withInstallations ? 0 : 1
        }
    }
}

extension BlockSubjectResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__BlockSubjectResponse.decode(bytes) { wire in
            var response = BlockSubjectResponse()
            response.installations = subjects(wire.n_installations, wire.installations)
            response.coversInstallations = wire.covers_installations != 0
            response.wasSubjectUnknown = wire.subject_was_unknown != 0
            return response
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__BlockSubjectResponse.encode { wire, arena in
            arena.setList(count: &wire.n_installations, items: &wire.installations, subjects: installations)
            wire.covers_installations = coversInstallations ? 1 : 0
            wire.subject_was_unknown = wasSubjectUnknown ? 1 : 0
        }
    }
}

/// Both `ListBlocksRequest` and `ExportSubjectsRequest`, which have the same fields.
extension PageRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ListBlocksRequest.decode(bytes) { wire in
            PageRequest(app: wire.app.name, pageToken: wire.page_token.name)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ListBlocksRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.page_token = arena.bytes(pageToken)
        }
    }
}

extension BlockPage: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ListBlocksResponse.decode(bytes) { (wire) throws(CallFailure) in
            BlockPage(
                blocks: try elements(wire.n_blocks, wire.blocks).map(Block.init), nextToken: wire.next_page_token.text)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ListBlocksResponse.encode { wire, arena in
            arena.setList(count: &wire.n_blocks, items: &wire.blocks, to: blocks.map(arena.block))
            wire.next_page_token = arena.bytes(nextToken)
        }
    }
}

extension Block {
    init(_ wire: Attestd__V1__Block) throws(CallFailure) {
        self.init(
            subject: try Subject(ifPresent: wire.subject), at: wire.at?.pointee.date, by: wire.by.text,
            note: wire.note.text)
        coversInstallations = wire.with_installations != 0
        let account = try Subject(ifPresent: wire.through_account)
        let tag = account?.tag ?? SubjectTag(bytes: wire.through_account_hash.buffer)
        throughAccount = tag.map { Account(tag: $0, name: account) }
    }
}

extension Subject {
    init?(ifPresent field: ProtobufCBinaryData) throws(CallFailure) {
        guard field.len > 0 else { return nil }
        try self.init(field)
    }
}

extension Arena {
    func block(_ block: Block) -> UnsafeMutablePointer<Attestd__V1__Block> {
        make(Attestd__V1__Block.self) { wire in
            wire.subject = bytes(block.subject?.bytes ?? [])
            wire.at = timestamp(block.at)
            wire.by = bytes(block.by)
            wire.note = bytes(block.note)
            wire.with_installations = block.coversInstallations ? 1 : 0
            wire.through_account = bytes(block.throughAccount?.name?.bytes ?? [])
            wire.through_account_hash = bytes(block.throughAccount?.tag.bytes ?? [])
        }
    }
}
