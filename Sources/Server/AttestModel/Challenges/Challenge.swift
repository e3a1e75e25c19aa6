package import FoundationEssentials

package enum ChallengePurpose: Sendable {
    case attest
    case assert
}

/// Text that a device signs to show that its proof is fresh.
package struct Challenge: Equatable, Sendable {
    package let text: [UInt8]
    package let expiresAt: Date

    package init(text: [UInt8], expiresAt: Date) {
        self.text = text
        self.expiresAt = expiresAt
    }
}
