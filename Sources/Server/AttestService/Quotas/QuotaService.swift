package import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

/// What a backend does with quotas besides `Check`, on one loop.
package final class QuotaService {
    private let apps: Apps
    private let shedder: LoadShedder
    /// A tier is an operator's change like a block, so it is audited and made to last in the same way.
    private let keys: KeyService

    package init(apps: Apps, shedder: LoadShedder, keys: KeyService) {
        self.apps = apps
        self.shedder = shedder
        self.keys = keys
    }

    /// Unless it throws, it calls `completion` once.
    package func spend(
        _ request: SpendRequest, for call: CallContext,
        completion: @escaping (Result<SpendResponse, CallFailure>) -> Void
    ) throws(CallFailure) {
        let app = try apps.named(request.app, for: call)
        guard let action = app.quotas.action(named: request.action) else {
            let isKnown = app.policies.action(named: request.action) != nil
            throw .invalidArgument(
                isKnown
                    ? "action \(quoted(request.action)) has no quotas"
                    : app.policies.messageForUnknownAction(request.action))
        }
        let respond = try shedder.permit().held(until: completion)
        app.quotas.spend(request.cost, on: action, for: request.subject.tag) { respond($0.mapError(CallFailure.init)) }
    }

    package func settle(_ request: SettleRequest, for call: CallContext) async throws(CallFailure) -> SettleResponse {
        let app = try apps.named(request.app, for: call)
        let permit = try shedder.permit()
        defer { permit.release() }
        return SettleResponse(hasChanged: try await app.quotas.settle(request.charge, at: request.cost))
    }

    package func quotas(_ request: GetQuotasRequest, for call: CallContext) async throws(CallFailure)
        -> GetQuotasResponse
    {
        let app = try apps.named(request.app, for: call)
        guard !app.settings.quotas.isEmpty else { return GetQuotasResponse(quotas: [], tier: nil) }
        let permit = try shedder.permit()
        defer { permit.release() }
        return try await usingRedis { () async throws(StoreUnavailable) in
            try await app.stores.quotas.read(app.settings.quotas, of: request.subject.tag)
        }
    }

    package func setTier(_ request: SetTierRequest, for call: CallContext) async throws(CallFailure) -> SetTierResponse
    {
        let app = try apps.named(request.app, for: call)
        try AuditLog.check(note: request.note)
        if let problem = app.settings.problem(with: request.tier) { throw .invalidArgument(problem) }
        let fields: Log.Fields = [
            "subject": request.subject.text, "tier": request.tier?.name ?? "",
            "until": request.tier?.until?.rfc3339 ?? "", "note": request.note,
        ]
        try await keys.changeInRedis("SetTier", in: app, for: call, fields) { () async throws(StoreUnavailable) in
            try await app.stores.quotas.setTier(request.tier, for: request.subject.tag).value
        }
        await app.audit.record("tier set", method: "SetTier", of: call, fields)
        return SetTierResponse()
    }
}

extension AppSettings {
    func problem(with tier: Tier?) -> String? {
        let known = Set(quotas.flatMap(\.tiers.keys)).sorted()
        guard let tier, !known.contains(tier.name) else { return nil }
        return
            "no quota of app \(quoted(name)) has a tier named \(quoted(tier.name))\(suggestion(for: tier.name, among: known))"
    }

    /// What keeps a backup's allowance from being restored whole, if anything.
    func problem(with allowance: Allowance, of subject: SubjectTag) -> String? {
        let stranger = allowance.uses.first { use in
            !quotas.contains {
                $0.name == use.quota && $0.window.text == use.window && $0.isPerApp == (subject == .wholeApp)
            }
        }
        guard let stranger else { return problem(with: allowance.tier) }
        return "the app has no quota \(quoted(stranger.quota)) of this kind with the window \(quoted(stranger.window))"
    }
}
