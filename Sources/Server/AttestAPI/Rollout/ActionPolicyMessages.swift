package import AttestModel
import CAttestMessages

extension UpdateActionPolicyRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__UpdateActionPolicyRequest.decode(bytes) { (wire) throws(CallFailure) in
            let wanted = ActionPolicy(wire.policy?.pointee ?? Attestd__V1__ActionPolicy())
            var change = PolicyUpdate()
            change.values = wanted.policy
            change.fields = try fields(in: wire.update_mask?.pointee, among: PolicyField.ofActions)
            change.expectedVersion = wire.expected_version
            change.note = wire.note.text
            return UpdateActionPolicyRequest(app: wire.app.name, action: wanted.action, change: change)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__UpdateActionPolicyRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.policy = arena.actionPolicy(ActionPolicy(action: action, policy: change.values))
            wire.update_mask = arena.mask(of: change.fields)
            wire.expected_version = change.expectedVersion
            wire.note = arena.bytes(change.note)
        }
    }
}

/// An action's policy by itself travels as an `UpdateActionPolicyResponse`.
extension ActionPolicy: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__UpdateActionPolicyResponse.decode(bytes) { (wire) throws(CallFailure) in
            guard let policy = wire.policy?.pointee else { throw .invalidArgument("policy is missing") }
            return ActionPolicy(policy)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__UpdateActionPolicyResponse.encode { wire, arena in wire.policy = arena.actionPolicy(self) }
    }

    init(_ wire: Attestd__V1__ActionPolicy) {
        var policy = Policy()
        policy.enforcePercent = wire.enforce_percent
        policy.allowsUnsupported = wire.allow_unsupported != 0
        policy.failsOpen = wire.fail_open != 0
        policy.version = wire.version
        self.init(action: wire.action.name, policy: policy)
    }
}

extension Arena {
    func actionPolicy(_ given: ActionPolicy) -> UnsafeMutablePointer<Attestd__V1__ActionPolicy>? {
        make(Attestd__V1__ActionPolicy.self) { wire in
            wire.action = bytes(given.action)
            wire.enforce_percent = given.policy.enforcePercent
            wire.allow_unsupported = given.policy.allowsUnsupported ? 1 : 0
            wire.fail_open = given.policy.failsOpen ? 1 : 0
            wire.version = given.policy.version
        }
    }
}
