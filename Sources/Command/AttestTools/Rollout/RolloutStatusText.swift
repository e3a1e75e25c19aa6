import AttestAPI
import AttestModel
import AttestSupport
import FoundationEssentials

extension RolloutStatus {
    func text(at now: Date) -> String {
        let policy = applied.policy
        let unstored =
            policy.version == 0 ? "from the configuration, as Redis has not answered" : "from the configuration"
        let origin = policy.updatedAt.map { "updated \($0.rfc3339)" } ?? unstored
        var sections = ["\(escaped(app)): policy version \(policy.version), \(origin)"]
        if applied.isInEmergencyShadow { sections.append("WARNING: \(emergencyShadowNotice).") }
        let settings = PolicyField.allCases.map {
            [$0.rawValue, $0 == .ramp ? policy.rampText(at: now) : policy.text(of: $0)]
        }
        sections.append(table(settings))
        if !actions.isEmpty { sections += ["Actions, which are never stricter than their app:", actionPolicyTable] }
        return (sections + countSections).joined(separator: "\n\n")
    }

    private var actionPolicyTable: String {
        let heading = ["ACTION"] + PolicyField.ofActions.map(\.rawValue) + ["version"]
        let lines = actions.map { entry in
            [escaped(entry.action)] + PolicyField.ofActions.map(entry.policy.text(of:)) + ["\(entry.policy.version)"]
        }
        return table([heading] + lines)
    }

    private var countSections: [String] {
        if let statsError { return ["The counts cannot be read: \(statsError)"] }
        let span = "the last \(query.window.text) and the current minute"
        let scope = query.action.map { " for action \(escaped($0))" } ?? ""
        guard !rows.isEmpty else { return ["No calls\(scope) in \(span)."] }
        var sections = ["Calls\(scope) on all servers in \(span):", outcomeTable, totalTable]
        if query.action == nil, !actions.isEmpty {
            let byAction = actions.map { (escaped($0.action), shares(ofAction: $0.action)) }
            sections.append(comparison(of: "ACTION", byAction + [("(none)", shares(ofAction: ""))]))
        }
        if !providers.isEmpty { sections.append(comparison(of: "PROVIDER", providers.map { (escaped($0), $1) })) }
        if query.isByVersion {
            let byVersion = versions.map { ($0.isEmpty ? "(not given)" : escaped($0), $1) }
            sections.append(comparison(of: "APP VERSION", byVersion))
        }
        return sections
    }

    private var outcomeTable: String {
        let lines = outcomes.map {
            [$0.call.rawValue, $0.reason.name, $0.cohort.name, grouped(Int($0.count)), grouped(Int($0.denied))]
        }
        return table([["CALL", "REASON", "COHORT", "COUNT", "DENIED"]] + lines, numericFrom: 3)
    }

    private var totalTable: String {
        let total = total
        let counts = [("denied now", total.denied), ("denied at full enforcement", total.deniedAtFullEnforcement)]
        let lines = counts.map { label, count in
            [label, total.percent(count), "\(grouped(Int(count))) of \(grouped(Int(total.verdicts))) verdicts"]
        }
        return table(lines, numericFrom: 1)
    }

    private func comparison(of kind: String, _ groups: [(String, Shares)]) -> String {
        let heading = [kind, "COMMONEST FAILURE", "VERDICTS", "DENIED NOW", "AT FULL ENFORCEMENT"]
        let lines = groups.map { name, shares in
            [
                name, shares.commonestFailure?.name ?? "-", grouped(Int(shares.verdicts)),
                shares.percent(shares.denied), shares.percent(shares.deniedAtFullEnforcement),
            ]
        }
        return table([heading] + lines, numericFrom: 2)
    }
}

extension RolloutStatus.Shares {
    fileprivate func percent(_ count: UInt64) -> String {
        "\(fixed(share(count) * 100, decimals: 2))%"
    }
}

extension Policy {
    func rampText(at now: Date) -> String {
        guard let ramp else { return "none" }
        let left = max(0, ramp.endsAt.timeIntervalSince(now))
        let whole = ramp.endsAt.timeIntervalSince(ramp.startedAt)
        let shown = Duration.seconds(left > 3600 ? (left / 60).rounded() * 60 : left.rounded())
        return "\(percentText(ramp.startPercent))% to \(percentText(ramp.targetPercent))% by \(ramp.endsAt.rfc3339); "
            + "\(percentText(max(0, 100 - 100 * left / whole).rounded(.down)))% done, \(shown.text) left"
    }
}
