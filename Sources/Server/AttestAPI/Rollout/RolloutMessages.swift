package import AttestModel
import AttestSupport
import CAttestMessages
import FoundationEssentials

package enum RolloutRPC {
    package static let service = "attestd.v1.RolloutService"
    package static let listApps = RPC<ListAppsRequest, ListAppsResponse>(path: "/\(service)/ListApps")
    package static let getPolicy = RPC<GetPolicyRequest, AppliedPolicy>(path: "/\(service)/GetPolicy")
    package static let updatePolicy = RPC<UpdatePolicyRequest, Policy>(path: "/\(service)/UpdatePolicy")
    package static let updateActionPolicy = RPC<UpdateActionPolicyRequest, ActionPolicy>(
        path: "/\(service)/UpdateActionPolicy")
    package static let getReadiness = RPC<ReadinessRequest, Readiness>(path: "/\(service)/GetReadiness")
    package static let getHistory = RPC<HistoryRequest, RequestHistory>(path: "/\(service)/GetHistory")
    package static let getStats = RPC<GetStatsRequest, GetStatsResponse>(path: "/\(service)/GetStats")
}

extension ListAppsRequest: WireMessage {
    package var encoded: [UInt8] {
        []
    }

    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        try Attestd__V1__ListAppsRequest.decode(bytes) { _ in }
        self.init()
    }
}

extension ListAppsResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        let apps = try Attestd__V1__ListAppsResponse.decode(bytes) {
            UnsafeBufferPointer(start: $0.apps, count: $0.n_apps).map(\.name)
        }
        self.init(apps: apps)
    }

    package var encoded: [UInt8] {
        Attestd__V1__ListAppsResponse.encode { wire, arena in
            arena.setList(count: &wire.n_apps, items: &wire.apps, to: apps.map(arena.bytes))
        }
    }
}

extension GetPolicyRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        let app = try Attestd__V1__GetPolicyRequest.decode(bytes) { $0.app.name }
        self.init(app: app)
    }

    package var encoded: [UInt8] {
        Attestd__V1__GetPolicyRequest.encode { wire, arena in wire.app = arena.bytes(app) }
    }
}

extension UpdatePolicyRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__UpdatePolicyRequest.decode(bytes) { (wire) throws(CallFailure) in
            var change = PolicyUpdate()
            // A client leaves out a policy whose every field is zero, which is how enforcement is turned off.
            change.values = Policy(wire.policy?.pointee ?? Attestd__V1__Policy())
            change.expectedVersion = wire.expected_version
            change.note = wire.note.text
            change.fields = try fields(in: wire.update_mask?.pointee, among: PolicyField.allCases)
            return UpdatePolicyRequest(app: wire.app.name, change: change)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__UpdatePolicyRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.policy = arena.policy(change.values)
            wire.expected_version = change.expectedVersion
            wire.note = arena.bytes(change.note)
            wire.update_mask = arena.mask(of: change.fields)
        }
    }
}

extension AppliedPolicy: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__GetPolicyResponse.decode(bytes) { (wire) throws(CallFailure) in
            guard let policy = wire.policy?.pointee else { throw .invalidArgument("policy is missing") }
            return AppliedPolicy(
                policy: Policy(policy), actions: elements(wire.n_actions, wire.actions).map(ActionPolicy.init),
                isInEmergencyShadow: wire.emergency_shadow != 0)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__GetPolicyResponse.encode { wire, arena in
            wire.policy = arena.policy(policy)
            arena.setList(count: &wire.n_actions, items: &wire.actions, to: actions.map(arena.actionPolicy))
            wire.emergency_shadow = isInEmergencyShadow ? 1 : 0
        }
    }
}

/// A policy by itself travels as an `UpdatePolicyResponse`.
extension Policy: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__UpdatePolicyResponse.decode(bytes) { (wire) throws(CallFailure) in
            guard let policy = wire.policy?.pointee else { throw .invalidArgument("policy is missing") }
            return Policy(policy)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__UpdatePolicyResponse.encode { wire, arena in wire.policy = arena.policy(self) }
    }

    fileprivate init(_ wire: Attestd__V1__Policy) {
        self.init()
        admitPercent = wire.admit_percent
        enforcePercent = wire.enforce_percent
        admissionsPerSecond = wire.admissions_per_second
        admissionsPerSubjectPerHour = wire.admissions_per_subject_per_hour
        assertionsPerKeyPerMinute = wire.assertions_per_key_per_minute
        allowsUnsupported = wire.allow_unsupported != 0
        failsOpen = wire.fail_open != 0
        version = wire.version
        updatedAt = wire.updated_at?.pointee.date
        let unset = Date(timeIntervalSince1970: 0)
        ramp = (wire.ramp?.pointee).map {
            Ramp(
                startPercent: $0.start_percent, startedAt: $0.started_at?.pointee.date ?? unset,
                targetPercent: $0.target_percent,
                endsAt: $0.ends_at?.pointee.date ?? unset)
        }
    }
}

func fields(in mask: Google__Protobuf__FieldMask?, among allowed: [PolicyField]) throws(CallFailure) -> Set<PolicyField>
{
    var fields: Set<PolicyField> = []
    for path in UnsafeBufferPointer(start: mask?.paths, count: mask?.n_paths ?? 0).lazy.map(\.name) {
        guard let field = PolicyField(rawValue: path), allowed.contains(field) else {
            let names = allowed.map(\.rawValue).joined(separator: ", ")
            throw .invalidArgument("update_mask has \(quoted(path)), but the fields that can be set are \(names)")
        }
        fields.insert(field)
    }
    return fields
}

extension Arena {
    func mask(of fields: Set<PolicyField>) -> UnsafeMutablePointer<Google__Protobuf__FieldMask> {
        make(Google__Protobuf__FieldMask.self) { wire in
            setList(count: &wire.n_paths, items: &wire.paths, to: fields.map { bytes($0.rawValue) })
        }
    }
    fileprivate func policy(_ policy: Policy) -> UnsafeMutablePointer<Attestd__V1__Policy> {
        make(Attestd__V1__Policy.self) { wire in
            wire.admit_percent = policy.admitPercent
            wire.enforce_percent = policy.enforcePercent
            wire.admissions_per_second = policy.admissionsPerSecond
            wire.admissions_per_subject_per_hour = policy.admissionsPerSubjectPerHour
            wire.assertions_per_key_per_minute = policy.assertionsPerKeyPerMinute
            wire.allow_unsupported = policy.allowsUnsupported ? 1 : 0
            wire.fail_open = policy.failsOpen ? 1 : 0
            wire.version = policy.version
            wire.updated_at = timestamp(policy.updatedAt)
            wire.ramp = policy.ramp.map { ramp in
                make(Attestd__V1__Ramp.self) {
                    $0.start_percent = ramp.startPercent
                    $0.started_at = timestamp(ramp.startedAt)
                    $0.target_percent = ramp.targetPercent
                    $0.ends_at = timestamp(ramp.endsAt)
                }
            }
        }
    }
}
