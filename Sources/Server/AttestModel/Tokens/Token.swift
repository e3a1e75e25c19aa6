package import FoundationEssentials

/// A signed JWT that stands for a verified assertion until it expires.
package struct Token: Equatable, Sendable {
    package let text: String
    package let expiresAt: Date

    package init(text: String, expiresAt: Date) {
        self.text = text
        self.expiresAt = expiresAt
    }
}
