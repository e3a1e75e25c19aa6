package import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

// The calls of `KeyService` that are about subjects: blocks, exemptions, erasure, and their backup.
extension KeyService {
    package func block(_ request: BlockSubjectRequest, for call: CallContext) async throws(CallFailure)
        -> BlockSubjectResponse
    {
        let app = try apps.named(request.app, for: call)
        try AuditLog.check(note: request.note)
        let fields: Log.Fields = [
            "subject": request.subject.text, "lift": "\(request.lifts)", "note": request.note,
            "with_installations": "\(request.withInstallations)",
        ]
        let response = try await changeInRedis("BlockSubject", in: app, for: call, fields) {
            () async throws(StoreUnavailable) in try await BlockFlow(app: app).run(request, by: call.caller.name)
        }
        await app.audit.record(
            request.lifts ? "block lifted" : "subject blocked", method: "BlockSubject", of: call, fields)
        return response
    }

    package func listBlocks(_ request: PageRequest, for call: CallContext) async throws(CallFailure) -> BlockPage {
        let app = try apps.named(request.app, for: call)
        let position = BlockStore.Position(token: request.pageToken)
        guard request.pageToken.isEmpty || position != nil else {
            throw .invalidArgument(
                "page_token: expected one that ListBlocks returned, saw \(quoted(request.pageToken))")
        }
        let permit = try calls.permit()
        defer { permit.release() }
        let page = try await usingRedis { () async throws(StoreUnavailable) in
            try await app.stores.blocks.page(after: position)
        }
        return BlockPage(blocks: page.blocks, nextToken: page.next?.token ?? "")
    }

    package func exempt(_ request: ExemptSubjectRequest, for call: CallContext) async throws(CallFailure)
        -> ExemptSubjectResponse
    {
        let app = try apps.named(request.app, for: call)
        try AuditLog.check(note: request.note)
        guard (.zero...ExemptSubjectRequest.longestDuration).contains(request.duration) else {
            throw .invalidArgument("duration must be from 0 to 365 days")
        }
        let end = request.duration == .zero ? nil : app.lane.clock.now + request.duration.inSeconds
        let fields: Log.Fields = ["subject": request.subject.text, "until": end?.rfc3339 ?? "", "note": request.note]
        let links = try await changeInRedis("ExemptSubject", in: app, for: call, fields) {
            () async throws(StoreUnavailable) in
            let links = try await app.stores.links.links(of: request.subject)
            let subjects = [request.subject] + links.installations
            try await values(of: subjects.map { app.stores.exemptions.setEnd(end, for: $0.tag) })
            return links
        }
        await app.audit.record(
            end == nil ? "exemption ended" : "subject exempted", method: "ExemptSubject", of: call, fields)
        return ExemptSubjectResponse(exemptUntil: end, installations: links.installations)
    }

    package func delete(_ request: DeleteSubjectRequest, for call: CallContext) async throws(CallFailure)
        -> DeleteSubjectResponse
    {
        let app = try apps.named(request.app, for: call)
        let subject = request.subject.text
        let response = try await changeInRedis("DeleteSubject", in: app, for: call, ["subject": subject]) {
            () async throws(StoreUnavailable) in try await ErasureFlow(app: app).run(request)
        }
        // After a restore, the erasure is repeated from this entry, when the links may be gone.
        let installations = response.erasedInstallations.map { quoted($0.bytes, limit: 256) }.joined(separator: ", ")
        await app.audit.record(
            "subject deleted", method: "DeleteSubject", of: call,
            ["subject": subject, "keys": "\(response.deletedKeys)", "installations": installations])
        return response
    }

    package func exportSubjects(_ request: PageRequest, for call: CallContext) async throws(CallFailure) -> SubjectPage
    {
        let app = try apps.named(request.app, for: call)
        let permit = try calls.permit()
        defer { permit.release() }
        try await app.audit.checkIsWritable()
        let page = try await SubjectBackupFlow(app: app).export(request)
        await app.audit.record(
            "subjects exported", method: "ExportSubjects", of: call,
            ["subjects": "\(page.records.count)", "last_page": "\(page.nextToken.isEmpty)"])
        return page
    }

    package func importSubjects(_ request: ImportSubjectsRequest, for call: CallContext) async throws(CallFailure)
        -> ImportOutcome
    {
        let app = try apps.named(request.app, for: call)
        let isDryRun = "\(request.isDryRun)"
        let offer: Log.Fields = ["offered": "\(request.records.count)", "dry_run": isDryRun]
        let outcome = try await change("ImportSubjects", in: app, for: call, offer, isDryRun: request.isDryRun) {
            () async throws(CallFailure) in
            try await usingRedis { () async throws(StoreUnavailable) in
                try await SubjectBackupFlow(app: app).restore(request)
            }
        }
        await app.audit.record(
            "subjects imported", method: "ImportSubjects", of: call,
            ["subjects": "\(outcome.importedCount)", "problems": "\(outcome.problems.count)", "dry_run": isDryRun])
        return outcome
    }

    func changeInRedis<Value>(
        _ method: String, in app: App, for call: CallContext, _ fields: Log.Fields,
        _ body: () async throws(StoreUnavailable) -> Value
    ) async throws(CallFailure) -> Value {
        try await change(method, in: app, for: call, fields) { () async throws(CallFailure) in
            try await usingRedis(body)
        }
    }
}
