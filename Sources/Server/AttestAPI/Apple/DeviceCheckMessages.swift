package import AttestModel
import CAttestMessages

// No command makes these calls, so their messages go one way only.
package enum DeviceCheckRPC {
    package static let service = "attestd.v1.DeviceCheckService"
    package static let validate = RPC<DeviceTokenRequest, DeviceTokenValidity>(path: "/\(service)/ValidateToken")
    package static let query = RPC<DeviceTokenRequest, BitsAnswer>(path: "/\(service)/QueryBits")
    package static let update = RPC<UpdateBitsRequest, DeviceTokenValidity>(path: "/\(service)/UpdateBits")
    package static let claimOffer = RPC<ClaimOfferRequest, OfferClaim>(path: "/\(service)/ClaimOffer")
}

/// It travels as a `ValidateTokenRequest` or a `QueryBitsRequest`, which have the same fields.
extension DeviceTokenRequest: WireDecodable {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ValidateTokenRequest.decode(bytes) { wire in
            DeviceTokenRequest(app: wire.app.name, token: wire.device_token.text)
        }
    }
}

extension UpdateBitsRequest: WireDecodable {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__UpdateBitsRequest.decode(bytes) { wire in
            UpdateBitsRequest(
                DeviceTokenRequest(app: wire.app.name, token: wire.device_token.text),
                bit0: wire.bit0.map { $0.pointee.value != 0 }, bit1: wire.bit1.map { $0.pointee.value != 0 })
        }
    }
}

extension ClaimOfferRequest: WireDecodable {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__ClaimOfferRequest.decode(bytes) { wire in
            ClaimOfferRequest(
                DeviceTokenRequest(app: wire.app.name, token: wire.device_token.text), bit: wire.bit,
                resetAfterMonths: wire.reset_after_months)
        }
    }
}

/// It travels as a `ValidateTokenResponse` or an `UpdateBitsResponse`, which have the same fields.
extension DeviceTokenValidity: WireEncodable {
    package var encoded: [UInt8] {
        Attestd__V1__ValidateTokenResponse.encode { wire, _ in wire.token_valid = self == .valid ? 1 : 0 }
    }
}

extension BitsAnswer: WireEncodable {
    package var encoded: [UInt8] {
        Attestd__V1__QueryBitsResponse.encode { wire, arena in
            guard case .bits(let bits) = self else { return }
            wire.token_valid = 1
            wire.bit0 = bits.bit0 ? 1 : 0
            wire.bit1 = bits.bit1 ? 1 : 0
            wire.last_update_month = arena.bytes(bits.lastUpdate?.description ?? "")
        }
    }
}

extension OfferClaim: WireEncodable {
    package var encoded: [UInt8] {
        Attestd__V1__ClaimOfferResponse.encode { wire, _ in
            wire.token_valid = self == .tokenInvalid ? 0 : 1
            wire.granted = self == .granted ? 1 : 0
        }
    }
}
