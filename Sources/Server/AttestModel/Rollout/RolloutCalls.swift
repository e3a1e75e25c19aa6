/// The policy that one server applies to an app.
package struct AppliedPolicy: Equatable, Sendable {
    /// Its version is 0 if the server is in emergency shadow and has not read the stored policy.
    package let policy: Policy
    package let actions: [ActionPolicy]
    package let isInEmergencyShadow: Bool

    package init(policy: Policy, actions: [ActionPolicy] = [], isInEmergencyShadow: Bool) {
        self.actions = actions
        self.policy = policy
        self.isInEmergencyShadow = isInEmergencyShadow
    }
}

package struct ListAppsResponse: Equatable, Sendable {
    package let apps: [String]

    package init(apps: [String]) {
        self.apps = apps
    }
}

package struct GetPolicyRequest: Equatable, Sendable {
    package let app: String

    package init(app: String) {
        self.app = app
    }
}

package struct UpdatePolicyRequest: Equatable, Sendable {
    package let app: String
    package let change: PolicyUpdate

    package init(app: String, change: PolicyUpdate) {
        self.app = app
        self.change = change
    }
}

package struct GetStatsRequest: Equatable, Sendable {
    package let app: String
    package let window: Duration?
    package let isByAction: Bool
    package let isByClientVersion: Bool
    package var isByProvider = false

    package init(app: String, window: Duration?, isByAction: Bool = false, isByClientVersion: Bool = false) {
        self.isByAction = isByAction
        self.isByClientVersion = isByClientVersion
        self.app = app
        self.window = window
    }
}

package struct GetStatsResponse: Equatable, Sendable {
    package let outcomes: [OutcomeCount]

    package init(outcomes: [OutcomeCount]) {
        self.outcomes = outcomes
    }
}

package struct ListAppsRequest: Sendable {
    package init() {}
}

/// One action's policy. Only the fields in `PolicyField.ofActions` count, and its version.
package struct ActionPolicy: Equatable, Sendable {
    package let action: String
    package let policy: Policy

    package init(action: String, policy: Policy) {
        self.action = action
        self.policy = policy
    }
}

package struct UpdateActionPolicyRequest: Equatable, Sendable {
    package let app: String
    package let action: String
    package let change: PolicyUpdate

    package init(app: String, action: String, change: PolicyUpdate) {
        self.app = app
        self.action = action
        self.change = change
    }
}
