package import AttestModel
package import AttestNetworking
import AttestStore
import AttestSupport
import AttestVerifier

/// Support, erasure and migration, on one loop. Every change and every export is audited.
package final class KeyService {
    private static let maxExplainedKeys = 1000

    let apps: Apps
    /// These calls have their own budget, so that support gets through while assertions are being shed.
    package let calls = Budget(64)

    package init(apps: Apps) {
        self.apps = apps
    }

    package func explain(_ request: SubjectRequest, for call: CallContext) async throws(CallFailure) -> Explanation {
        let app = try apps.readyToDecide(request.app, for: call)
        let bucket = rolloutBucket(of: request.subject, inApp: request.app)
        let permit = try calls.permit()
        defer { permit.release() }
        return try await usingRedis { () async throws(StoreUnavailable) in
            let links = try await app.stores.links.links(of: request.subject)
            var explanation = Explanation(
                bucket: bucket, cohort: app.policies.own.current.cohort(ofBucket: bucket),
                keys: try await app.stores.keys.keys(of: request.subject, atMost: Self.maxExplainedKeys),
                failures: try await app.decider.failures.recent(of: [request.subject] + links.installations))
            explanation.block = try await app.stores.blocks.blocks(of: request.subject.tag).value.main
            explanation.exemptUntil = try await app.stores.exemptions.end(for: request.subject.tag).value
            explanation.links = links
            return explanation
        }
    }

    package func prune(_ request: PruneKeysRequest, for call: CallContext) async throws(CallFailure) -> PrunedPage {
        let app = try apps.named(request.app, for: call)
        let flow = try PruneFlow(request, in: app)
        let idleFor = request.idleFor?.text ?? ""
        let receiptAge = request.receiptsOlderThan?.text ?? ""
        let isDryRun = "\(request.isDryRun)"
        let page = try await change(
            "PruneKeys", in: app, for: call,
            ["idle_for": idleFor, "receipts_older_than": receiptAge, "dry_run": isDryRun], isDryRun: request.isDryRun
        ) {
            () async throws(CallFailure) in try await flow.run()
        }
        await app.audit.record(
            "keys pruned", method: "PruneKeys", of: call,
            [
                "keys": "\(page.deletedKeys)", "receipts": "\(page.deletedReceipts)", "idle_for": idleFor,
                "receipts_older_than": receiptAge, "dry_run": isDryRun,
            ])
        return page
    }

    package func revoke(_ request: RevokeKeyRequest, for call: CallContext) async throws(CallFailure)
        -> RevokeKeyResponse
    {
        let app = try apps.named(request.app, for: call)
        try AuditLog.check(note: request.note)
        let fields: Log.Fields = ["key_id": "\(request.keyID)", "note": request.note]
        let key = try await change("RevokeKey", in: app, for: call, fields) { () async throws(CallFailure) in
            try await usingRedis { () async throws(StoreUnavailable) in
                let key = try await app.stores.keys.revoke(request.keyID).value
                if key != nil { try await app.endTokens(of: request.keyID) }
                return key
            }
        }
        guard let key else { throw .noKey(request.keyID, in: app) }
        await app.audit.record("key revoked", method: "RevokeKey", of: call, fields)
        return RevokeKeyResponse(key: key)
    }

    package func importKeys(_ request: ImportKeysRequest, for call: CallContext) async throws(CallFailure)
        -> ImportOutcome
    {
        let app = try apps.named(request.app, for: call)
        let isDryRun = "\(request.isDryRun)"
        let outcome = try await change(
            "ImportKeys", in: app, for: call, ["offered": "\(request.keys.count)", "dry_run": isDryRun],
            isDryRun: request.isDryRun
        ) { () async throws(CallFailure) in
            try await ImportFlow(in: app, isDryRun: request.isDryRun).run(on: request.keys, for: call.lifetime)
        }
        await app.audit.record(
            "keys imported", method: "ImportKeys", of: call,
            ["keys": "\(outcome.importedCount)", "problems": "\(outcome.problems.count)", "dry_run": isDryRun])
        return outcome
    }

    package func exportKeys(_ request: ExportKeysRequest, for call: CallContext) async throws(CallFailure) -> ExportPage
    {
        let app = try apps.named(request.app, for: call)
        let permit = try calls.permit()
        defer { permit.release() }
        try await app.audit.checkIsWritable()
        let page = try await ExportFlow(request: request, app: app).run()
        for problem in page.unreadable {
            app.lane.server.log.error("an export leaves a record out", ["app": request.app, "cause": problem])
        }
        await app.audit.record(
            "keys exported", method: "ExportKeys", of: call,
            ["keys": "\(page.keys.count)", "last_page": "\(page.nextToken.isEmpty)"])
        return page
    }

    package func rotateChallengeSecret(_ request: RotateSecretRequest, for call: CallContext) async throws(CallFailure)
        -> RotateSecretResponse
    {
        let permit = try calls.permit()
        defer { permit.release() }
        return try await SecretRotationFlow(apps: apps).run(request, for: call)
    }

    /// Makes a change, and returns once it will last. One that is cut short may still have taken effect, so
    /// that case is audited here.
    func change<Value>(
        _ method: String, in app: App, for call: CallContext, _ fields: Log.Fields, isDryRun: Bool = false,
        _ body: () async throws(CallFailure) -> Value
    ) async throws(CallFailure) -> Value {
        let permit = try calls.permit()
        defer { permit.release() }
        try await app.audit.checkIsWritable()
        if isDryRun { return try await body() }
        let durability = Durability(redis: app.lane.redis, dataFolder: app.lane.server.dataFolder)
        do {
            return try await durability.make(body).mapError(CallFailure.mayNotLast).get()
        } catch {
            await app.audit.record("change of unknown outcome", method: method, of: call, fields)
            throw error
        }
    }
}

extension App {
    /// Call this once the key's record says that it is revoked.
    func endTokens(of key: KeyID) async throws(StoreUnavailable) {
        try await lane.revocationLog.add(holder: Holder(key, in: rules).number, isRevoked: true)
    }
}

extension CallFailure {
    fileprivate static func mayNotLast(_ outage: StoreUnavailable) -> CallFailure {
        .unavailable("Redis has made the change, and may yet forget it, so repeat the call: \(outage)")
    }

    static func noKey(_ id: KeyID, in app: App) -> CallFailure {
        .notFound("app \(quoted(app.settings.name)) has no key \(id)")
    }
}
