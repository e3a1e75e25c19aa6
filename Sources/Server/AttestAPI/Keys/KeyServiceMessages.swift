package import AttestModel
import AttestVerifier
import CAttestMessages
import FoundationEssentials

package enum KeyRPC {
    package static let service = "attestd.v1.KeyService"
    package static let explain = RPC<SubjectRequest, Explanation>(path: "/\(service)/ExplainSubject")
    package static let revoke = RPC<RevokeKeyRequest, RevokeKeyResponse>(path: "/\(service)/RevokeKey")
    package static let rotateChallengeSecret = RPC<RotateSecretRequest, RotateSecretResponse>(
        path: "/\(service)/RotateChallengeSecret")
    package static let block = RPC<BlockSubjectRequest, BlockSubjectResponse>(path: "/\(service)/BlockSubject")
    package static let listBlocks = RPC<PageRequest, BlockPage>(path: "/\(service)/ListBlocks")
    package static let exempt = RPC<ExemptSubjectRequest, ExemptSubjectResponse>(path: "/\(service)/ExemptSubject")
    package static let exportSubjects = RPC<PageRequest, SubjectPage>(path: "/\(service)/ExportSubjects")
    package static let importSubjects = RPC<ImportSubjectsRequest, ImportOutcome>(path: "/\(service)/ImportSubjects")
    package static let prune = RPC<PruneKeysRequest, PrunedPage>(path: "/\(service)/PruneKeys")
    package static let delete = RPC<DeleteSubjectRequest, DeleteSubjectResponse>(path: "/\(service)/DeleteSubject")
    package static let importKeys = RPC<ImportKeysRequest, ImportOutcome>(path: "/\(service)/ImportKeys")
    package static let exportKeys = RPC<ExportKeysRequest, ExportPage>(path: "/\(service)/ExportKeys")
    package static let refreshRisk = RPC<RefreshRiskRequest, RefreshOutcome>(path: "/\(service)/RefreshRisk")
}

extension SubjectRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ExplainSubjectRequest.decode(bytes) { (wire) throws(CallFailure) in
            SubjectRequest(app: wire.app.name, subject: try Subject(wire.subject))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ExplainSubjectRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
        }
    }
}

extension Explanation: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ExplainSubjectResponse.decode(bytes) { (wire) throws(CallFailure) in
            let failures = try elements(wire.n_failures, wire.failures).map { (failure) throws(CallFailure) in
                PastFailure(
                    of: try? Subject(failure.subject), at: failure.at?.pointee.date ?? .distantPast,
                    call: CallKind(rawValue: failure.call.name) ?? .assert,
                    keyID: try? KeyID(failure.key_id), verdict: try Verdict(failure.verdict),
                    labels: RequestLabels(action: failure.action, clientVersion: failure.client_version),
                    repeats: max(1, failure.repeats))
            }
            let unenforced: Cohort = wire.admitted != 0 ? .shadow : .notAdmitted
            var explanation = Explanation(
                bucket: Int(wire.bucket), cohort: wire.enforced != 0 ? .enforced : unenforced,
                keys: try elements(wire.n_keys, wire.keys).map(EnrolledKey.init), failures: failures)
            explanation.block = try (wire.block?.pointee).map(Block.init)
            explanation.exemptUntil = wire.exempt_until?.pointee.date
            explanation.links = SubjectLinks(
                accounts: subjects(wire.n_accounts, wire.accounts),
                installations: subjects(wire.n_installations, wire.installations))
            return explanation
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__ExplainSubjectResponse.encode { wire, arena in
            wire.bucket = UInt32(bucket)
            wire.blocked = block == nil ? 0 : 1
            wire.block = block.map(arena.block)
            wire.exempt_until = arena.timestamp(exemptUntil)
            arena.setList(count: &wire.n_accounts, items: &wire.accounts, subjects: links.accounts)
            arena.setList(count: &wire.n_installations, items: &wire.installations, subjects: links.installations)
            wire.admitted = cohort == .notAdmitted ? 0 : 1
            wire.enforced = cohort == .enforced ? 1 : 0
            arena.setList(count: &wire.n_keys, items: &wire.keys, to: keys.map { arena.key(PortableKey($0)) })
            arena.setList(
                count: &wire.n_failures, items: &wire.failures,
                to: failures.map { failure in
                    arena.make(Attestd__V1__Failure.self) {
                        $0.at = arena.timestamp(failure.at)
                        $0.call = arena.bytes(failure.call.rawValue)
                        $0.key_id = arena.bytes(failure.keyID?.description ?? "")
                        $0.verdict = arena.verdict(failure.verdict)
                        $0.action = arena.bytes(failure.labels.action)
                        $0.client_version = arena.bytes(failure.labels.clientVersion)
                        $0.subject = arena.bytes(failure.subject?.bytes ?? [])
                        $0.repeats = failure.repeats
                    }
                })
        }
    }
}

extension RevokeKeyRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__RevokeKeyRequest.decode(bytes) { (wire) throws(CallFailure) in
            RevokeKeyRequest(app: wire.app.name, keyID: try KeyID(wire.key_id), note: wire.note.text)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__RevokeKeyRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.key_id = arena.bytes("\(keyID)")
            wire.note = arena.bytes(note)
        }
    }
}

extension RevokeKeyResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        let key = try Attestd__V1__RevokeKeyResponse.decode(bytes) { (wire) throws(CallFailure) in
            guard let key = wire.key?.pointee else { throw .invalidArgument("key is missing") }
            return try EnrolledKey(key)
        }
        self.init(key: key)
    }

    package var encoded: [UInt8] {
        Attestd__V1__RevokeKeyResponse.encode { wire, arena in wire.key = arena.key(PortableKey(key)) }
    }
}

extension RefreshRiskRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__RefreshRiskRequest.decode(bytes) { (wire) throws(CallFailure) in
            RefreshRiskRequest(app: wire.app.name, keyID: try KeyID(wire.key_id))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__RefreshRiskRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.key_id = arena.bytes("\(keyID)")
        }
    }
}

extension RefreshOutcome: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__RefreshRiskResponse.decode(bytes) { (wire) throws(CallFailure) in
            guard let result = Result(rawValue: wire.result.rawValue) else {
                throw .invalidArgument("result \(wire.result.rawValue) is unknown")
            }
            return RefreshOutcome(result: result, risk: (wire.risk?.pointee).map(Risk.init))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__RefreshRiskResponse.encode { wire, arena in
            wire.result = Attestd__V1__RefreshResult(result.rawValue)
            wire.risk = risk.map(arena.risk)
        }
    }
}
