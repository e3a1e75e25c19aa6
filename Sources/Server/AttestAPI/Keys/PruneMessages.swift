package import AttestModel
import CAttestMessages

extension PruneKeysRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__PruneKeysRequest.decode(bytes) { wire in
            var request = PruneKeysRequest(
                app: wire.app.name, idleFor: wire.idle_for?.pointee.duration,
                receiptsOlderThan: wire.receipts_older_than?.pointee.duration, isDryRun: wire.dry_run != 0)
            request.pageToken = wire.page_token.name
            return request
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__PruneKeysRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.idle_for = arena.duration(idleFor)
            wire.receipts_older_than = arena.duration(receiptsOlderThan)
            wire.dry_run = isDryRun ? 1 : 0
            wire.page_token = arena.bytes(pageToken)
        }
    }
}

extension PrunedPage: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__PruneKeysResponse.decode(bytes) { wire in
            PrunedPage(
                deletedKeys: Int(wire.deleted_keys), deletedReceipts: Int(wire.deleted_receipts),
                nextToken: wire.next_page_token.text)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__PruneKeysResponse.encode { wire, arena in
            wire.deleted_keys = UInt32(deletedKeys)
            wire.deleted_receipts = UInt32(deletedReceipts)
            wire.next_page_token = arena.bytes(nextToken)
        }
    }
}
