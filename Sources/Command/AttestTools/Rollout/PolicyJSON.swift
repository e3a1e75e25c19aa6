import AttestModel
import AttestSupport
import FoundationEssentials

/// A policy in the commands' JSON, with the contract's field names. Programs read these, so none may change.
struct PolicyJSON: Encodable {
    private struct RampJSON: Codable {
        private enum CodingKeys: String, CodingKey {
            case startPercent = "start_percent"
            case startedAt = "started_at"
            case targetPercent = "target_percent"
            case endsAt = "ends_at"
        }

        let startPercent: Double
        let startedAt: String
        let targetPercent: Double
        let endsAt: String

        init(_ ramp: Policy.Ramp) {
            startPercent = ramp.startPercent
            startedAt = ramp.startedAt.rfc3339
            targetPercent = ramp.targetPercent
            endsAt = ramp.endsAt.rfc3339
        }

        func ramp() throws(ToolFailure) -> Policy.Ramp {
            guard let start = Date(rfc3339: startedAt.utf8), let end = Date(rfc3339: endsAt.utf8) else {
                throw ToolFailure("the ramp's times are not in RFC 3339")
            }
            return Policy.Ramp(startPercent: startPercent, startedAt: start, targetPercent: targetPercent, endsAt: end)
        }
    }

    let policy: Policy
    let fields: [PolicyField]

    init(_ policy: Policy, fields: [PolicyField] = PolicyField.allCases) {
        self.fields = fields
        self.policy = policy
    }

    func encode(to encoder: any Encoder) throws {
        var object = encoder.container(keyedBy: JSONName.self)
        for field in fields {
            let name = JSONName(field.rawValue)
            switch field.storage {
            case .percent(let path): try object.encode(policy[keyPath: path], forKey: name)
            case .rate(let path): try object.encode(policy[keyPath: path], forKey: name)
            case .flag(let path): try object.encode(policy[keyPath: path], forKey: name)
            case .ramp: try object.encodeIfPresent(policy.ramp.map(RampJSON.init), forKey: name)
            }
        }
        try object.encode(policy.version, forKey: JSONName("version"))
        try object.encodeIfPresent(policy.updatedAt?.rfc3339, forKey: JSONName("updated_at"))
    }
}

extension PolicyJSON: Decodable {
    /// Its fields are those that the object has.
    init(from decoder: any Decoder) throws {
        let object = try decoder.container(keyedBy: JSONName.self)
        let fields = PolicyField.allCases.filter { object.contains(JSONName($0.rawValue)) }
        var policy = Policy()
        for field in fields {
            let name = JSONName(field.rawValue)
            switch field.storage {
            case .percent(let path): policy[keyPath: path] = try object.decode(Double.self, forKey: name)
            case .rate(let path): policy[keyPath: path] = try object.decode(UInt32.self, forKey: name)
            case .flag(let path): policy[keyPath: path] = try object.decode(Bool.self, forKey: name)
            case .ramp: policy.ramp = try object.decodeIfPresent(RampJSON.self, forKey: name)?.ramp()
            }
        }
        self.init(policy, fields: fields)
    }
}
