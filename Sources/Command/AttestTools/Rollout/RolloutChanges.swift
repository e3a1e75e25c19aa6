import AttestGRPC
package import AttestModel
import AttestNetworking
import AttestSupport
import FoundationEssentials

/// What an operator asks of a policy.
package enum RolloutStep {
    case set(PolicyUpdate)
    /// `users` is the size of the whole user base, if it is known.
    case ramp(to: Double, over: Duration, users: Int?)
    case pause
    case shadow

    private static let applesUsersADay = 10_000_000.0
    private static let applesAttestationsASecond = 100.0

    var change: PolicyUpdate {
        var change = PolicyUpdate()
        switch self {
        case .set(let given):
            change = given
        case .ramp(let target, let duration, _):
            change.fields = [.ramp]
            change.values.ramp = Policy.Ramp(
                startPercent: 0, startedAt: Date(), targetPercent: target, endsAt: Date() + duration.inSeconds)
        case .pause:
            change.fields = [.admissionsPerSecond]
            change.values.admissionsPerSecond = 0
        case .shadow:
            change.fields = [.enforcePercent]
            change.values.enforcePercent = 0
        }
        return change
    }

    /// What the operator should know about the policy that resulted.
    func warnings(about policy: Policy) -> [String] {
        var warnings: [String] = []
        if case .shadow = self { return warnings }
        if policy.admissionsPerSecond == 0, policy.enforcePercent > 0 {
            warnings.append(
                "enrolment is paused while \(percentText(policy.enforcePercent))% of subjects are enforced, "
                    + "so their new installations will be denied; attestd rollout shadow stops denying")
        }
        if case .ramp(let target, let duration, let users?) = self {
            let start = policy.ramp?.startPercent ?? policy.admitPercent
            warnings += Self.paceWarnings(
                perSecond: Double(users) * (target - start) / 100 / duration.inSeconds, over: duration, under: policy)
        }
        return warnings
    }

    private static func paceWarnings(perSecond: Double, over duration: Duration, under policy: Policy) -> [String] {
        let inADay = perSecond * min(duration.inSeconds, 86400)
        let pace = "this ramp admits \(fixed(perSecond, decimals: 1)) users a second"
        var warnings: [String] = []
        if inADay > applesUsersADay {
            warnings.append(
                "this ramp admits \(grouped(Int(inADay))) users in a day, and Apple asks for at most 10,000,000")
        }
        if perSecond >= applesAttestationsASecond {
            let secondsNeeded = perSecond * duration.inSeconds / (applesAttestationsASecond - 1)
            let enough = Duration.seconds((secondsNeeded / 3600).rounded(.up) * 3600)
            warnings.append("\(pace), and Apple asks for under 100; --over \(enough.text) would keep to that")
        }
        if perSecond > Double(policy.admissionsPerSecond) {
            warnings.append(
                "\(pace), and admissions_per_second is \(policy.admissionsPerSecond), so enrolment will fall behind it")
        }
        return warnings
    }
}

extension ServerClient {
    /// Changes each app, or that action of it, and prints a result for each. One that fails does not stop the others.
    package func perform(
        _ step: RolloutStep, on apps: [String], action: String?, note: String, expectedVersion: UInt64, asJSON: Bool
    ) throws {
        var change = step.change
        change.note = note
        change.expectedVersion = expectedVersion
        var failures: [String] = []
        for app in apps {
            do {
                let report = try apply(change, of: step, to: app, action: action)
                Console.output.write(asJSON ? try report.json : report.text)
                for warning in report.warnings { Console.error.write("warning: \(warning)") }
            } catch {
                let isOutage = (error as? Status)?.code == .unavailable
                let hint = "; to stop denying without Redis, set emergency_shadow: true on each server and reload it"
                failures.append(
                    "\(escaped(app)): \(error)\(isOutage && change.fields.contains(.enforcePercent) ? hint : "")")
            }
        }
        guard failures.isEmpty else { throw ToolFailure(failures.joined(separator: "\n")) }
    }

    private func apply(_ change: PolicyUpdate, of step: RolloutStep, to app: String, action: String?) throws
        -> ChangeReport
    {
        // This shows what changed, which also tells the operator how to undo it.
        let before = try policy(of: app)
        var warnings = before.isInEmergencyShadow ? [emergencyShadowNotice] : []
        guard let action else {
            let new = try update(app, with: change)
            if new.enforcePercent > before.policy.enforcePercent { warnings += warningsAboutRaising(app, action: nil) }
            return ChangeReport(
                app: app, action: nil, old: before.policy, new: new, warnings: step.warnings(about: new) + warnings)
        }
        let old = try before.policy(ofAction: action)
        let new = try update(action: action, of: app, with: change)
        let inEffect = before.policy.relaxed(by: new)
        if inEffect.enforcePercent > before.policy.relaxed(by: old).enforcePercent {
            warnings += warningsAboutRaising(app, action: action)
        }
        for field in PolicyField.ofActions
        where change.fields.contains(field) && inEffect.text(of: field) != new.text(of: field) {
            warnings.append(
                "an action is never stricter than its app, whose \(field.rawValue) is \(inEffect.text(of: field))")
        }
        return ChangeReport(app: app, action: action, old: old, new: new, warnings: warnings)
    }
}

extension AppliedPolicy {
    func policy(ofAction name: String) throws(ToolFailure) -> Policy {
        guard let entry = actions.first(where: { $0.action == name }) else {
            let known =
                actions.isEmpty ? "it has none" : "it has \(escaped(actions.map(\.action).joined(separator: ", ")))"
            throw ToolFailure("the app has no action \(quoted(name)); \(known)")
        }
        return entry.policy
    }
}

private struct ChangeReport {
    let app: String
    let action: String?
    let old: Policy
    let new: Policy
    let warnings: [String]

    private var fields: [PolicyField] {
        action == nil ? PolicyField.allCases : PolicyField.ofActions
    }

    var text: String {
        let changes = fields.filter { old.text(of: $0) != new.text(of: $0) }.map { field in
            field == .ramp
                ? "  ramp: \(new.rampText(at: Date()))"
                : "  \(field.rawValue): \(old.text(of: field)) -> \(new.text(of: field))"
        }
        let owner = escaped(app) + (action.map { ", action \(escaped($0))" } ?? "")
        let lines = ["\(owner): policy version \(new.version)"] + (changes.isEmpty ? ["  no value changed"] : changes)
        return lines.joined(separator: "\n")
    }

    var json: String {
        get throws {
            struct Shape: Encodable {
                let app: String
                let action: String?
                let previous: PolicyJSON
                let policy: PolicyJSON
                let warnings: [String]
            }
            return try jsonLine(
                Shape(
                    app: app, action: action, previous: PolicyJSON(old, fields: fields),
                    policy: PolicyJSON(new, fields: fields), warnings: warnings))
        }
    }
}
