/// A question about a DeviceCheck token.
package struct DeviceTokenRequest: Sendable {
    package let app: String
    package let token: String

    package init(app: String, token: String) {
        self.app = app
        self.token = token
    }
}

package struct UpdateBitsRequest: Sendable {
    package let device: DeviceTokenRequest
    /// A bit that is nil keeps its value.
    package let bit0: Bool?
    package let bit1: Bool?

    package init(_ device: DeviceTokenRequest, bit0: Bool?, bit1: Bool?) {
        self.device = device
        self.bit0 = bit0
        self.bit1 = bit1
    }
}

package struct ClaimOfferRequest: Sendable {
    package let device: DeviceTokenRequest
    package let bit: UInt32
    /// 0 is never.
    package let resetAfterMonths: UInt32

    package init(_ device: DeviceTokenRequest, bit: UInt32, resetAfterMonths: UInt32) {
        self.device = device
        self.bit = bit
        self.resetAfterMonths = resetAfterMonths
    }
}

package enum DeviceTokenValidity: Sendable {
    case valid
    case invalid
}

package enum BitsAnswer: Equatable, Sendable {
    case bits(DeviceBits)
    case tokenInvalid
}

package enum OfferClaim: Sendable {
    case granted
    case alreadyClaimed
    case tokenInvalid
}
