package import AttestModel
import CAttestMessages

extension ImportKeysRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ImportKeysRequest.decode(bytes) { (wire) throws(CallFailure) in
            guard wire.n_keys <= ExportPage.maxKeys else {
                throw .invalidArgument("keys may have at most \(ExportPage.maxKeys) entries, and has \(wire.n_keys)")
            }
            return ImportKeysRequest(
                app: wire.app.name, keys: elements(wire.n_keys, wire.keys).map(PortableKey.init),
                isDryRun: wire.dry_run != 0)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ImportKeysRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.dry_run = isDryRun ? 1 : 0
            arena.setList(count: &wire.n_keys, items: &wire.keys, to: keys.map(arena.key))
        }
    }
}

extension ImportOutcome: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ImportKeysResponse.decode(bytes) { wire in
            var outcome = ImportOutcome()
            outcome.importedCount = Int(wire.imported)
            for problem in elements(wire.n_problems, wire.problems) {
                outcome.problems[Int(problem.index)] = problem.detail.text
            }
            return outcome
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ImportKeysResponse.encode { wire, arena in
            wire.imported = UInt32(importedCount)
            arena.setList(
                count: &wire.n_problems, items: &wire.problems,
                to: problems.sorted(by: <).map { index, detail in
                    arena.make(Attestd__V1__ImportProblem.self) {
                        $0.index = UInt32(index)
                        $0.detail = arena.bytes(detail)
                    }
                })
        }
    }
}

extension ExportKeysRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ExportKeysRequest.decode(bytes) { wire in
            var request = ExportKeysRequest(app: wire.app.name, pageToken: wire.page_token.name)
            request.omitsReceipts = wire.without_receipts != 0
            request.minRisk = wire.min_risk
            return request
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ExportKeysRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.page_token = arena.bytes(pageToken)
            wire.without_receipts = omitsReceipts ? 1 : 0
            wire.min_risk = minRisk
        }
    }
}

extension ExportPage: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ExportKeysResponse.decode(bytes) { wire in
            var page = ExportPage(
                keys: elements(wire.n_keys, wire.keys).map(PortableKey.init), nextToken: wire.next_page_token.text,
                unreadable: UnsafeBufferPointer(start: wire.unreadable, count: wire.n_unreadable).map(\.text))
            page.environment = wire.environment.name
            return page
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ExportKeysResponse.encode { wire, arena in
            arena.setList(count: &wire.n_keys, items: &wire.keys, to: keys.map(arena.key))
            wire.next_page_token = arena.bytes(nextToken)
            wire.environment = arena.bytes(environment)
            arena.setList(count: &wire.n_unreadable, items: &wire.unreadable, to: unreadable.map(arena.bytes))
        }
    }
}
