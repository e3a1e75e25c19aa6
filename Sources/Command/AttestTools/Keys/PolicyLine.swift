import AttestModel
import AttestSupport
import FoundationEssentials

/// A line of an export that has the policy of the app or of one of its actions. No name may change.
struct PolicyLine: Codable {
    private enum CodingKeys: String, CodingKey {
        case format
        case action = "attestd_policy_action"
        case policy
    }

    /// The member that tells such a line from a key's.
    static let marker = CodingKeys.action.rawValue

    private var format = KeyJSON.exportFormat
    /// Empty for the app's own policy.
    let action: String
    private let policy: PolicyJSON

    /// A policy that has never been updated is the configuration's, and is left to it.
    static func lines(of applied: AppliedPolicy) -> [PolicyLine] {
        let all = [ActionPolicy(action: "", policy: applied.policy)] + applied.actions
        return all.filter { $0.policy.version > 1 }.map { entry in
            PolicyLine(action: entry.action, policy: PolicyJSON(entry.policy, fields: fields(of: entry.action)))
        }
    }

    static func read(_ json: [UInt8]) throws(ToolFailure) -> PolicyLine {
        guard let line = try? JSONDecoder().decode(Self.self, from: Data(json)),
            Set(line.policy.fields).union([.ramp]).isSuperset(of: fields(of: line.action))
        else { throw ToolFailure("the line has \(marker), and is not as attestd keys export writes it") }
        return line
    }

    /// It applies only to a policy that has never been updated.
    func update(at now: Date) -> PolicyUpdate {
        var update = PolicyUpdate()
        update.values = policy.policy.at(now)
        update.fields = Set(Self.fields(of: action))
        update.expectedVersion = 1
        update.note = "restored by attestd keys import"
        return update
    }

    private static func fields(of action: String) -> [PolicyField] {
        action.isEmpty ? PolicyField.allCases : PolicyField.ofActions
    }
}
