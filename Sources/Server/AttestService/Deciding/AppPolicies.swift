import AttestModel
import AttestStore
import AttestSupport

/// The policies of one app and of its actions, on one lane. It says which of them holds for a request, from memory.
final class AppPolicies {
    final class Action {
        let settings: ActionSettings
        let policy: PolicyKeeper

        init(_ settings: ActionSettings, policy: PolicyKeeper) {
            self.settings = settings
            self.policy = policy
        }
    }

    /// The app's own policy.
    let own: PolicyKeeper
    let actions: [Action]
    /// It takes every kind of token that any action does, under the app's own policy.
    let anyAction: Action
    let isInEmergencyShadow: Bool
    private let appName: String

    init(_ entry: ServerState.Entry, stores: AppStores, audit: AuditLog, on lane: LaneContext) {
        func keeper(of policy: SharedValue<KnownPolicy>, action: String?) -> PolicyKeeper {
            let store = PolicyStore(redis: lane.redis, keyspace: stores.keyspace, action: action)
            return PolicyKeeper(policy, action: action, store: store, audit: audit, on: lane)
        }
        own = keeper(of: entry.policy, action: nil)
        actions = zip(entry.settings.actions, entry.actionPolicies).map { settings, policy in
            Action(settings, policy: keeper(of: policy, action: settings.name))
        }
        var lenient = ActionSettings(name: "")
        lenient.acceptsTokens = entry.settings.actions.contains(where: \.acceptsTokens)
        lenient.acceptedProviders = entry.settings.actions.flatMap(\.acceptedProviders)
        anyAction = Action(lenient, policy: own)
        isInEmergencyShadow = lane.server.isInEmergencyShadow
        appName = entry.settings.name
    }

    var all: [PolicyKeeper] {
        [own] + actions.map(\.policy)
    }

    func action(named name: String) -> Action? {
        actions.first { $0.settings.name == name }
    }

    func messageForUnknownAction(_ name: String) -> String {
        let hint = suggestion(for: name, among: actions.map(\.settings.name))
        return "app \(quoted(appName)) has no action named \(quoted(name))\(hint)"
    }

    /// The file's policy may be months old, so it must not stand in for a stored one that has not been read.
    func checkIsReadyToDecide() throws(CallFailure) {
        guard own.hasBeenRead || isInEmergencyShadow else {
            throw .unavailable("this server has not yet read the policy of app \(quoted(appName)) from Redis")
        }
    }

    /// Throws if the app lacks the action, or the action's policy has not been read.
    func scope(of call: CallKind, by subject: Subject?, labels: RequestLabels) throws(CallFailure) -> RequestScope {
        guard !labels.action.isEmpty else { return RequestScope(call: call, subject: subject, labels: labels) }
        guard let action = action(named: labels.action) else {
            throw .invalidArgument(messageForUnknownAction(labels.action))
        }
        guard action.policy.hasBeenRead || isInEmergencyShadow else {
            throw .unavailable("this server has not yet read the policy of action \(quoted(labels.action)) from Redis")
        }
        return RequestScope(call: call, subject: subject, action: action, labels: labels)
    }

    func policy(in scope: RequestScope) -> Policy {
        guard let action = scope.action else { return own.current }
        return own.current.relaxed(by: action.policy.current)
    }

    /// It is the app's own for a name that is no action's.
    func policy(ofAction name: String) -> Policy {
        action(named: name).map { own.current.relaxed(by: $0.policy.current) } ?? own.current
    }

    func cohort(of subject: Subject?, under policy: Policy) -> Cohort {
        guard let subject else { return policy.cohortWithoutSubject }
        return policy.cohort(ofBucket: rolloutBucket(of: subject, inApp: appName))
    }
}
