import AttestModel
import CAttestMessages

extension Reason {
    init(_ wire: Attestd__V1__Reason) throws(CallFailure) {
        guard let reason = Reason(rawValue: wire.rawValue) else {
            throw .invalidArgument("reason \(wire.rawValue) is unknown")
        }
        self = reason
    }
}

func enumName(_ value: UInt32, in descriptor: ProtobufCEnumDescriptor, after prefix: String) -> String {
    let match = UnsafeBufferPointer(start: descriptor.values, count: Int(descriptor.n_values)).first {
        $0.value == value
    }
    return match.map { String(String(cString: $0.name).dropFirst(prefix.count)) } ?? "\(value)"
}

extension Verdict {
    init(_ wire: UnsafeMutablePointer<Attestd__V1__Verdict>?) throws(CallFailure) {
        guard let wire = wire?.pointee else { throw .invalidArgument("verdict is missing") }
        self.init(
            reason: try Reason(wire.reason), allow: wire.allow != 0, detail: wire.detail.text,
            retryAfter: wire.retry_after?.pointee.duration)
    }
}

extension Arena {
    func verdict(_ verdict: Verdict) -> UnsafeMutablePointer<Attestd__V1__Verdict> {
        make(Attestd__V1__Verdict.self) {
            $0.verified = verdict.isVerified ? 1 : 0
            $0.allow = verdict.allow ? 1 : 0
            $0.reason = Attestd__V1__Reason(verdict.reason.rawValue)
            $0.detail = bytes(verdict.detail)
            $0.client_action = Attestd__V1__ClientAction(verdict.advice.rawValue)
            $0.retry_after = duration(verdict.retryAfter)
        }
    }
}
