package import FoundationEssentials

package struct ReadinessRequest: Equatable, Sendable {
    package static let usualThreshold = 0.02
    package static let usualMinRequests: UInt64 = 1000

    package let app: String
    package var window: Duration?
    /// The share of an action's requests that may be denied.
    package var threshold = usualThreshold
    package var minRequests = usualMinRequests

    package init(app: String) {
        self.app = app
    }
}

package struct Readiness: Equatable, Sendable {
    /// The requests of admitted subjects for one action.
    package struct Action: Equatable, Sendable {
        /// Empty for the app's own policy.
        package let name: String
        package let requests: UInt64
        package let wouldDeny: UInt64
        package let mainReason: Reason?

        package init(name: String, requests: UInt64, wouldDeny: UInt64, mainReason: Reason?) {
            self.name = name
            self.requests = requests
            self.wouldDeny = wouldDeny
            self.mainReason = mainReason
        }

        package var share: Double {
            Double(wouldDeny) / Double(max(1, requests))
        }
    }

    package let isReady: Bool
    /// The worst comes first.
    package let actions: [Action]
    package let remarks: [String]

    package init(isReady: Bool, actions: [Action], remarks: [String]) {
        self.isReady = isReady
        self.actions = actions
        self.remarks = remarks
    }
}

package struct HistoryRequest: Equatable, Sendable {
    package let app: String
    package let window: Duration?
    /// Empty for all.
    package let action: String

    package init(app: String, window: Duration?, action: String) {
        self.app = app
        self.window = window
        self.action = action
    }
}

package struct RequestCounts: Equatable, Sendable {
    package var requests: UInt64 = 0
    package var verified: UInt64 = 0
    package var wouldDeny: UInt64 = 0
    package var denied: UInt64 = 0

    package init() {}
}

package struct RequestHistory: Sendable {
    package let step: Duration
    /// Oldest first.
    package let points: [(start: Date, counts: RequestCounts)]

    package init(step: Duration, points: [(start: Date, counts: RequestCounts)]) {
        self.step = step
        self.points = points
    }
}
