/// What a verdict is counted as. `Check` counts as the call that it stands for.
package enum CallKind: String, CaseIterable, Sendable {
    case challenge = "Challenge"
    case attest = "Attest"
    case assert = "Assert"
    case evaluate = "Evaluate"
    case token = "Token"

    /// Whether it stands for one of the app's requests.
    package var isRequest: Bool {
        self != .challenge && self != .attest
    }
}

/// One way in which a call can end. Nothing that a device chooses is part of it, so their number is bounded.
package struct Outcome: Hashable, Sendable {
    package let call: CallKind
    package let reason: Reason
    package let cohort: Cohort
    /// It is always false for a challenge, which has no verdict.
    package let isDenied: Bool
    /// Empty for the app's own policy.
    package var action: String
    /// Empty for App Attest.
    package var provider = ""

    package init(call: CallKind, reason: Reason, cohort: Cohort, isDenied: Bool, action: String = "") {
        self.call = call
        self.reason = reason
        self.cohort = cohort
        self.isDenied = isDenied
        self.action = action
    }

    package func hash(into hasher: inout Hasher) {
        // This is on every call's path, so all goes in as one number, and of the action only its size and its end.
        let ending = UInt64(action.utf8.count) << 8 | UInt64(action.utf8.last ?? 0)
        hasher.combine(ending << 32 | UInt64(reason.rawValue << 3 | cohort.rawValue << 1 | (isDenied ? 1 : 0)))
    }
}

/// A row of the statistics: one call, reason and cohort, and where they are split, one action and version.
package struct OutcomeCount: Equatable, Sendable {
    package let call: CallKind
    package let reason: Reason
    package let cohort: Cohort
    package var labels: RequestLabels
    package var count: UInt64
    package var denied: UInt64

    package init(
        call: CallKind, reason: Reason, cohort: Cohort, labels: RequestLabels = .none, count: UInt64, denied: UInt64
    ) {
        self.call = call
        self.reason = reason
        self.cohort = cohort
        self.labels = labels
        self.count = count
        self.denied = denied
    }
}

extension [OutcomeCount] {
    private struct Key: Hashable {
        let outcome: Outcome
        let labels: RequestLabels
    }

    /// Gives each row new labels, and adds up the rows that are then alike. The result has a fixed order.
    package func merged(relabelling relabel: (RequestLabels) -> RequestLabels) -> [OutcomeCount] {
        var sums: [Key: OutcomeCount] = [:]
        for var row in self {
            row.labels = relabel(row.labels)
            let outcome = Outcome(call: row.call, reason: row.reason, cohort: row.cohort, isDenied: false)
            let key = Key(outcome: outcome, labels: row.labels)
            row.count += sums[key]?.count ?? 0
            row.denied += sums[key]?.denied ?? 0
            sums[key] = row
        }
        return sums.values.sorted { $0.sortKey < $1.sortKey }
    }
}

extension OutcomeCount {
    fileprivate var sortKey: (Int, UInt32, UInt32, String, String, String) {
        (
            CallKind.allCases.firstIndex(of: call) ?? 0, reason.rawValue, cohort.rawValue, labels.action,
            labels.clientVersion, labels.provider
        )
    }
}
