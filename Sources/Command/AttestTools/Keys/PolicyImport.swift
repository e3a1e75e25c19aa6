import AttestGRPC
import AttestModel
import AttestSupport
import FoundationEssentials

/// What an import did with one policy.
struct ImportedPolicy: Encodable {
    /// Empty for the app's own.
    let action: String
    /// False if the policy had been updated here, and so stays.
    let restored: Bool
    /// As in the file.
    let enforcePercent: Double

    func sentence(isDryRun: Bool) -> String {
        let name = action.isEmpty ? "the app's policy" : "the policy of action \(escaped(action))"
        let enforcement = "enforce_percent \(percentText(enforcePercent))"
        guard restored else {
            return "\(isDryRun ? "Would keep" : "Kept") \(name), which was updated here. The file has \(enforcement)."
        }
        return "\(isDryRun ? "Would set" : "Set") \(name), with \(enforcement)."
    }
}

extension ServerClient {
    func restore(_ line: PolicyLine, in app: String, isDryRun: Bool) throws -> ImportedPolicy {
        let change = line.update(at: Date())
        func result(restored: Bool) -> ImportedPolicy {
            ImportedPolicy(action: line.action, restored: restored, enforcePercent: change.values.enforcePercent)
        }
        let applied = try policy(of: app)
        let present = line.action.isEmpty ? applied.policy : try applied.policy(ofAction: line.action)
        guard present.version <= 1 else { return result(restored: false) }
        if isDryRun { return result(restored: true) }
        do {
            _ =
                line.action.isEmpty
                ? try update(app, with: change) : try update(action: line.action, of: app, with: change)
        } catch let status as Status where status.code == .aborted {
            return result(restored: false)
        }
        return result(restored: true)
    }
}
