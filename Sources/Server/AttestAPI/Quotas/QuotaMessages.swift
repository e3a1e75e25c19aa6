package import AttestModel
import AttestSupport
import CAttestMessages
import FoundationEssentials

package enum QuotaRPC {
    package static let service = "attestd.v1.QuotaService"
    package static let spend = RPC<SpendRequest, SpendResponse>(path: "/\(service)/Spend")
    package static let settle = RPC<SettleRequest, SettleResponse>(path: "/\(service)/Settle")
    package static let getQuotas = RPC<GetQuotasRequest, GetQuotasResponse>(path: "/\(service)/GetQuotas")
    package static let setTier = RPC<SetTierRequest, SetTierResponse>(path: "/\(service)/SetTier")
}

extension SpendRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__SpendRequest.decode(bytes) { (wire) throws(CallFailure) in
            SpendRequest(
                app: wire.app.name, subject: try Subject(wire.subject), action: wire.action.name,
                cost: try QuotaSettings.checked(cost: wire.cost))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__SpendRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
            wire.action = arena.bytes(action)
            wire.cost = cost
        }
    }
}

extension SpendResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__SpendResponse.decode(bytes) { wire in
            let exceeded = UnsafeBufferPointer(start: wire.exceeded, count: wire.n_exceeded).map(\.name)
            var response = SpendResponse(allow: wire.allow != 0)
            response.charge = wire.charge.text
            response.quotas = elements(wire.n_quotas, wire.quotas).map(Quota.init)
            response.exceeded = response.quotas.filter { exceeded.contains($0.name) }
            response.retryAfter = wire.retry_after?.pointee.duration
            return response
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__SpendResponse.encode { wire, arena in
            wire.allow = allow ? 1 : 0
            wire.charge = arena.bytes(charge)
            arena.setList(count: &wire.n_quotas, items: &wire.quotas, to: quotas.map(arena.quota))
            arena.setList(count: &wire.n_exceeded, items: &wire.exceeded, to: exceeded.map { arena.bytes($0.name) })
            wire.retry_after = arena.duration(retryAfter)
        }
    }
}

extension SettleRequest: WireDecodable {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__SettleRequest.decode(bytes) { (wire) throws(CallFailure) in
            SettleRequest(
                app: wire.app.name, charge: wire.charge.bytes, cost: try QuotaSettings.checked(cost: wire.cost))
        }
    }
}

extension SettleResponse: WireEncodable {
    package var encoded: [UInt8] {
        Attestd__V1__SettleResponse.encode { wire, _ in wire.changed = hasChanged ? 1 : 0 }
    }
}

extension GetQuotasRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__GetQuotasRequest.decode(bytes) { (wire) throws(CallFailure) in
            GetQuotasRequest(app: wire.app.name, subject: try Subject(wire.subject))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__GetQuotasRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
        }
    }
}

extension GetQuotasResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__GetQuotasResponse.decode(bytes) { wire in
            GetQuotasResponse(
                quotas: elements(wire.n_quotas, wire.quotas).map(Quota.init),
                tier: Tier(wire.tier, until: wire.tier_until))
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__GetQuotasResponse.encode { wire, arena in
            arena.setList(count: &wire.n_quotas, items: &wire.quotas, to: quotas.map(arena.quota))
            wire.tier = arena.bytes(tier?.name ?? "")
            wire.tier_until = arena.timestamp(tier?.until)
        }
    }
}

extension SetTierRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__SetTierRequest.decode(bytes) { (wire) throws(CallFailure) in
            SetTierRequest(
                app: wire.app.name, subject: try Subject(wire.subject), tier: Tier(wire.tier, until: wire.until),
                note: wire.note.text)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__SetTierRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
            wire.tier = arena.bytes(tier?.name ?? "")
            wire.until = arena.timestamp(tier?.until)
            wire.note = arena.bytes(note)
        }
    }
}

extension SetTierResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__SetTierResponse.decode(bytes) { _ in SetTierResponse() }
    }

    package var encoded: [UInt8] {
        []
    }
}

extension Quota {
    /// The wire has no start of a window.
    fileprivate init(_ wire: Attestd__V1__Quota) {
        self.init(
            name: wire.name.name, limit: wire.limit, used: wire.used,
            span: QuotaWindow.Span(start: 0, end: wire.resets_at?.pointee.date.unixSeconds),
            isPerApp: wire.per_app != 0, isShadow: wire.shadow != 0)
    }
}

extension Tier {
    init?(_ name: ProtobufCBinaryData, until: UnsafeMutablePointer<Google__Protobuf__Timestamp>?) {
        guard name.len > 0 else { return nil }
        self.init(name: name.name, until: until?.pointee.date)
    }
}

extension Arena {
    fileprivate func quota(_ quota: Quota) -> UnsafeMutablePointer<Attestd__V1__Quota>? {
        make(Attestd__V1__Quota.self) { wire in
            wire.name = bytes(quota.name)
            wire.limit = quota.limit
            wire.used = quota.used
            wire.remaining = quota.remaining
            wire.resets_at = timestamp(quota.span.end.map(Date.init(unixSeconds:)))
            wire.per_app = quota.isPerApp ? 1 : 0
            wire.shadow = quota.isShadow ? 1 : 0
        }
    }
}
