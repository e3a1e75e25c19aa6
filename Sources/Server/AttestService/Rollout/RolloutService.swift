package import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport

/// The calls of a rollout controller, on one loop.
package final class RolloutService {
    private static let usualStatsWindow = Duration.seconds(300)
    private static let usualHistoryWindow = Duration.seconds(3600)

    private let apps: Apps
    /// These calls have their own budget, so that an operator gets through while assertions are being shed.
    private let calls = Budget(64)

    package init(apps: Apps) {
        self.apps = apps
    }

    package func listApps(_ request: ListAppsRequest, for call: CallContext) -> ListAppsResponse {
        ListAppsResponse(apps: apps.names.filter(call.caller.mayUse))
    }

    /// The policy that this server is applying, with or without Redis.
    package func policy(_ request: GetPolicyRequest, for call: CallContext) throws(CallFailure) -> AppliedPolicy {
        let app = try apps.readyToDecide(request.app, for: call)
        let actions = app.policies.actions.map { ActionPolicy(action: $0.settings.name, policy: $0.policy.asReported) }
        return AppliedPolicy(
            policy: app.policies.own.asReported, actions: actions, isInEmergencyShadow: app.policies.isInEmergencyShadow
        )
    }

    package func update(_ request: UpdatePolicyRequest, for call: CallContext) async throws(CallFailure) -> Policy {
        let app = try apps.named(request.app, for: call)
        return try await apply(request.change, to: app.policies.own, for: call)
    }

    package func updateAction(_ request: UpdateActionPolicyRequest, for call: CallContext) async throws(CallFailure)
        -> ActionPolicy
    {
        let app = try apps.named(request.app, for: call)
        guard let action = app.policies.action(named: request.action) else {
            throw .notFound(app.policies.messageForUnknownAction(request.action))
        }
        return ActionPolicy(
            action: request.action, policy: try await apply(request.change, to: action.policy, for: call))
    }

    package func stats(_ request: GetStatsRequest, for call: CallContext) async throws(CallFailure) -> GetStatsResponse
    {
        let app = try apps.named(request.app, for: call)
        let isSplit = request.isByAction || request.isByClientVersion || request.isByProvider
        let rows = try await rows(
            of: app, over: request.window, isSplit: isSplit, keepsVersions: request.isByClientVersion)
        let merged = rows.merged { labels in
            RequestLabels(
                action: request.isByAction ? labels.action : "",
                clientVersion: request.isByClientVersion ? labels.clientVersion : "",
                provider: request.isByProvider ? labels.provider : "")
        }
        return GetStatsResponse(outcomes: merged)
    }

    package func readiness(_ request: ReadinessRequest, for call: CallContext) async throws(CallFailure) -> Readiness {
        let app = try apps.readyToDecide(request.app, for: call)
        guard request.threshold > 0, request.threshold <= 1 else {
            throw .invalidArgument("threshold must be a share up to 1")
        }
        let rows = try await rows(of: app, over: request.window, isSplit: true, keepsVersions: true)
        return ReadinessJudge(request, of: app, given: rows).readiness
    }

    package func history(_ request: HistoryRequest, for call: CallContext) async throws(CallFailure) -> RequestHistory {
        let app = try apps.named(request.app, for: call)
        let window = request.window ?? Self.usualHistoryWindow
        guard window >= .zero, window <= .seconds(HistoryStore.Resolution.hours.keptSeconds) else {
            throw .invalidArgument("window must be from 0 to 30 days")
        }
        guard request.action.isEmpty || app.policies.action(named: request.action) != nil else {
            throw .notFound(app.policies.messageForUnknownAction(request.action))
        }
        let permit = try calls.permit()
        defer { permit.release() }
        return try await usingRedis { () async throws(StoreUnavailable) in
            try await app.stores.history.history(of: request.action, over: window, at: app.lane.clock.now)
        }
    }

    private func rows(of app: App, over given: Duration?, isSplit: Bool, keepsVersions: Bool) async throws(CallFailure)
        -> [OutcomeCount]
    {
        let window = given ?? Self.usualStatsWindow
        let minutes = (window.inSeconds / 60).rounded(.up)
        guard window >= .zero, minutes <= Double(StatsStore.keptMinutes) else {
            throw .invalidArgument("window must be from 0 to one day")
        }
        let permit = try calls.permit()
        defer { permit.release() }
        return try await usingRedis { () async throws(StoreUnavailable) in
            try await app.decider.tally.rows(overMinutes: Int(minutes), isSplit: isSplit, keepsVersions: keepsVersions)
        }
    }

    private func apply(_ change: PolicyUpdate, to keeper: PolicyKeeper, for call: CallContext) async throws(CallFailure)
        -> Policy
    {
        guard !change.fields.isEmpty else { throw .invalidArgument("update_mask must name at least one field") }
        try AuditLog.check(note: change.note)
        let permit = try calls.permit()
        defer { permit.release() }
        return try await keeper.update(change, for: call)
    }
}
