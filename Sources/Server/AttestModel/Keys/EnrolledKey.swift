import AttestSupport
package import AttestVerifier
package import FoundationEssentials

/// An attested key, and what is known of its use.
package struct EnrolledKey: Equatable, Sendable {
    package let publicKey: PublicKey
    package let subject: Subject
    /// The highest counter accepted.
    package var counter: UInt32 = 0
    package var attestedAt: Date?
    package var lastUsedAt: Date?
    /// Set in place of `lastUsedAt` for a key that came from elsewhere without one. It may have been in daily use.
    package var importedAt: Date?
    package var isRevoked = false
    /// Its subject is blocked. Each key repeats that, so that an assertion needs no further read.
    package var isBlocked = false
    package var risk: Risk?

    package init(publicKey: PublicKey, subject: Subject, attestedAt: Date?) {
        self.publicKey = publicKey
        self.subject = subject
        self.attestedAt = attestedAt
    }

    /// Since when the key is known to have been idle. Nil for a key without any date, which is never pruned.
    package var idleSince: Date? {
        [attestedAt, lastUsedAt, importedAt].compactMap { $0 }.max()
    }

    /// True if the key looks imported, although its record has neither a last use nor the time of an import.
    /// A key that is enrolled here has no counter before its first use, and the time of its enrolment has milliseconds.
    package var mayLackItsImportTime: Bool {
        guard let attestedAt, lastUsedAt == nil, importedAt == nil else { return false }
        return counter > 0 || attestedAt.unixMilliseconds.isMultiple(of: 1000)
    }
}
