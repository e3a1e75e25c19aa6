package import AttestModel
import CAttestMessages
import FoundationEssentials

extension SubjectPage: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ExportSubjectsResponse.decode(bytes) { (wire) throws(CallFailure) in
            var page = SubjectPage(nextToken: wire.next_page_token.text)
            page.records = try elements(wire.n_records, wire.records).map(SubjectRecord.init)
            page.unreadable = UnsafeBufferPointer(start: wire.unreadable, count: wire.n_unreadable).map(\.text)
            return page
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ExportSubjectsResponse.encode { wire, arena in
            arena.setList(count: &wire.n_records, items: &wire.records, to: records.map(arena.record))
            arena.setList(count: &wire.n_unreadable, items: &wire.unreadable, to: unreadable.map { arena.bytes($0) })
            wire.next_page_token = arena.bytes(nextToken)
        }
    }
}

extension ImportSubjectsRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ImportSubjectsRequest.decode(bytes) { (wire) throws(CallFailure) in
            guard wire.n_records <= ExportPage.maxKeys else {
                throw .invalidArgument(
                    "records may have at most \(ExportPage.maxKeys) entries, and has \(wire.n_records)")
            }
            return ImportSubjectsRequest(
                app: wire.app.name, records: try elements(wire.n_records, wire.records).map(SubjectRecord.init),
                isDryRun: wire.dry_run != 0)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ImportSubjectsRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.dry_run = isDryRun ? 1 : 0
            arena.setList(count: &wire.n_records, items: &wire.records, to: records.map(arena.record))
        }
    }
}

extension SubjectRecord {
    fileprivate init(_ wire: Attestd__V1__SubjectRecord) throws(CallFailure) {
        guard let tag = SubjectTag(bytes: wire.subject_hash.buffer) else {
            throw .invalidArgument("subject_hash must have \(SubjectTag.size) bytes")
        }
        self.init(tag: tag)
        blocks = try elements(wire.n_blocks, wire.blocks).map(Block.init)
        exemptUntil = wire.exempt_until?.pointee.date
        allowance = (wire.allowance?.pointee).map(Allowance.init)
        account = try Subject(ifPresent: wire.account)
        installations = try Array(UnsafeBufferPointer(start: wire.installations, count: wire.n_installations)).map {
            (field) throws(CallFailure) in try Subject(field)
        }
    }
}

extension Arena {
    fileprivate func record(_ record: SubjectRecord) -> UnsafeMutablePointer<Attestd__V1__SubjectRecord> {
        make(Attestd__V1__SubjectRecord.self) { wire in
            wire.subject_hash = bytes(record.tag.bytes)
            setList(count: &wire.n_blocks, items: &wire.blocks, to: record.blocks.map(block))
            wire.exempt_until = timestamp(record.exemptUntil)
            wire.allowance = record.allowance.map(allowance)
            wire.account = bytes(record.account?.bytes ?? [])
            setList(count: &wire.n_installations, items: &wire.installations, subjects: record.installations)
        }
    }
}
