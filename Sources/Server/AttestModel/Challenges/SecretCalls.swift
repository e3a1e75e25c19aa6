package import FoundationEssentials

package struct RotateSecretRequest: Equatable, Sendable {
    /// Whether the old secret's challenges are refused at once.
    package let isImmediate: Bool
    package let note: String

    package init(isImmediate: Bool, note: String) {
        self.isImmediate = isImmediate
        self.note = note
    }
}

package struct RotateSecretResponse: Equatable, Sendable {
    package let oldAcceptedUntil: Date

    package init(oldAcceptedUntil: Date) {
        self.oldAcceptedUntil = oldAcceptedUntil
    }
}
