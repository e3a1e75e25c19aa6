import AttestSupport
package import FoundationEssentials

/// A partial change to a policy.
package struct PolicyUpdate: Equatable, Sendable {
    /// Far beyond any real ramp. It keeps a mistaken unit from passing.
    private static let longestRamp: TimeInterval = 3660 * 86400

    /// Only the `fields` are read from it, and of a ramp only its target and end.
    package var values = Policy()
    package var fields: Set<PolicyField> = []
    /// Unless 0, the update is refused if the policy has another version.
    package var expectedVersion: UInt64 = 0
    package var note = ""

    package init() {}

    package func applied(to base: Policy, at now: Date) throws(CallFailure) -> Policy {
        guard expectedVersion == 0 || expectedVersion == base.version else {
            throw .aborted("the policy has version \(base.version), not \(expectedVersion)")
        }
        var policy = base.at(now)
        for field in fields {
            switch field.storage {
            case .percent(let path): policy[keyPath: path] = values[keyPath: path]
            case .rate(let path): policy[keyPath: path] = values[keyPath: path]
            case .flag(let path): policy[keyPath: path] = values[keyPath: path]
            case .ramp: policy.ramp = nil
            }
        }
        // A ramp would go on raising the percentage that has just been set.
        if fields.contains(.admitPercent) { policy.ramp = nil }
        if let problem = policy.percentageProblem { throw .invalidArgument(problem) }
        if fields.contains(.ramp), let wanted = values.ramp {
            policy.ramp = try ramp(wanted, from: policy.admitPercent, at: now)
        }
        policy.version = base.version + 1
        policy.updatedAt = now
        return policy
    }

    private func ramp(_ wanted: Policy.Ramp, from start: Double, at now: Date) throws(CallFailure) -> Policy.Ramp {
        guard (start...100).contains(wanted.targetPercent) else {
            throw .invalidArgument(
                "a ramp only raises admit_percent, so its target must be from \(start) to 100, and is \(wanted.targetPercent)"
            )
        }
        guard wanted.endsAt > now, wanted.endsAt <= now + Self.longestRamp else {
            throw .invalidArgument("a ramp's ends_at must be after \(now.rfc3339), and within ten years")
        }
        return Policy.Ramp(
            startPercent: start, startedAt: now, targetPercent: wanted.targetPercent, endsAt: wanted.endsAt)
    }
}

extension Policy {
    package func text(of field: PolicyField) -> String {
        switch field.storage {
        case .percent(let path): return percentText(self[keyPath: path])
        case .rate(let path): return "\(self[keyPath: path])"
        case .flag(let path): return "\(self[keyPath: path])"
        case .ramp:
            guard let ramp else { return "none" }
            return "\(percentText(ramp.startPercent))..\(percentText(ramp.targetPercent))@\(ramp.endsAt.rfc3339)"
        }
    }

    /// A field's value for a metric, with 1 for true.
    package func number(of field: PolicyField) -> Double {
        switch field.storage {
        case .percent(let path): self[keyPath: path]
        case .rate(let path): Double(self[keyPath: path])
        case .flag(let path): self[keyPath: path] ? 1 : 0
        case .ramp: ramp?.targetPercent ?? admitPercent
        }
    }

    /// Every field as `name=value`.
    package var settingsText: String {
        settingsText(of: PolicyField.allCases)
    }

    package func settingsText(of fields: [PolicyField]) -> String {
        fields.map { "\($0.rawValue)=\(text(of: $0))" }.joined(separator: " ")
    }
}
