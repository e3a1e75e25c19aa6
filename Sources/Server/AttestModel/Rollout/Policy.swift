import AttestSupport
package import FoundationEssentials

/// An app's rollout settings. See `Policy` in rollout.proto.
///
/// In a policy that is applied or stored, `enforcePercent` is never above `admitPercent`.
package struct Policy: Equatable, Sendable {
    package struct Ramp: Equatable, Sendable {
        package var startPercent: Double
        package var startedAt: Date
        package var targetPercent: Double
        package var endsAt: Date

        package init(startPercent: Double, startedAt: Date, targetPercent: Double, endsAt: Date) {
            self.startPercent = startPercent
            self.startedAt = startedAt
            self.targetPercent = targetPercent
            self.endsAt = endsAt
        }
    }

    /// During a ramp, this is current only in what `at(_:)` returns.
    package var admitPercent = 100.0
    package var enforcePercent = 100.0
    package var admissionsPerSecond: UInt32 = 90
    package var admissionsPerSubjectPerHour: UInt32 = 10
    package var assertionsPerKeyPerMinute: UInt32 = 0
    package var allowsUnsupported = false
    package var failsOpen = false
    package var ramp: Ramp?
    /// 1 is the configuration's, which is never stored.
    package var version: UInt64 = 1
    package var updatedAt: Date?

    package init() {}

    /// The policy for one of the app's actions. An action can only be more lenient, so the app's policy remains the
    /// switch for all of them.
    package func relaxed(by action: Policy) -> Policy {
        var relaxed = self
        relaxed.enforcePercent = min(enforcePercent, action.enforcePercent)
        relaxed.allowsUnsupported = allowsUnsupported || action.allowsUnsupported
        relaxed.failsOpen = failsOpen || action.failsOpen
        return relaxed
    }

    /// The policy as it stands at an instant: with the value that its ramp has reached, and without a finished ramp.
    package func at(_ now: Date) -> Policy {
        guard let ramp else { return self }
        var current = self
        if now >= ramp.endsAt {
            current.admitPercent = ramp.targetPercent
            current.ramp = nil
        } else {
            let progress = now.timeIntervalSince(ramp.startedAt) / ramp.endsAt.timeIntervalSince(ramp.startedAt)
            // A server whose clock is behind must not drop below what an update has already admitted.
            current.admitPercent = max(
                admitPercent, ramp.startPercent + (ramp.targetPercent - ramp.startPercent) * progress)
        }
        return current
    }
}

/// The fields of a policy that can be changed. The raw values are their names in the contract.
///
/// The configuration, the commands' flags and output, updates and the metrics all follow this list.
package enum PolicyField: String, CaseIterable, Sendable {
    case admitPercent = "admit_percent"
    case enforcePercent = "enforce_percent"
    case admissionsPerSecond = "admissions_per_second"
    case admissionsPerSubjectPerHour = "admissions_per_subject_per_hour"
    case assertionsPerKeyPerMinute = "assertions_per_key_per_minute"
    case allowUnsupported = "allow_unsupported"
    case failOpen = "fail_open"
    case ramp

    /// What kind of value a field has, and where a policy keeps it.
    package enum Storage {
        case percent(WritableKeyPath<Policy, Double>)
        case rate(WritableKeyPath<Policy, UInt32>)
        case flag(WritableKeyPath<Policy, Bool>)
        case ramp
    }

    /// The fields that have a single value, which is all but the ramp.
    package static let scalars = allCases.filter { $0 != .ramp }

    /// The fields that an action has too.
    package static let ofActions: [PolicyField] = [.enforcePercent, .allowUnsupported, .failOpen]

    package var storage: Storage {
        switch self {
        case .admitPercent: .percent(\.admitPercent)
        case .enforcePercent: .percent(\.enforcePercent)
        case .admissionsPerSecond: .rate(\.admissionsPerSecond)
        case .admissionsPerSubjectPerHour: .rate(\.admissionsPerSubjectPerHour)
        case .assertionsPerKeyPerMinute: .rate(\.assertionsPerKeyPerMinute)
        case .allowUnsupported: .flag(\.allowsUnsupported)
        case .failOpen: .flag(\.failsOpen)
        case .ramp: .ramp
        }
    }

    /// What `--help` says of it.
    package var help: String {
        switch self {
        case .admitPercent: "Who may enrol a key"
        case .enforcePercent: "Who is denied on failure, up to --admit-percent"
        case .admissionsPerSecond: "Enrolments over all servers; 0 pauses them"
        case .admissionsPerSubjectPerHour, .assertionsPerKeyPerMinute: "0 is unlimited"
        case .allowUnsupported: "Allow apps that report no support"
        case .failOpen: "Allow unchecked requests in an outage of Redis, or under overload"
        case .ramp: "Raises admit_percent evenly over time"
        }
    }
}
