/// Why a proof was refused. Anything in it that came from a device is escaped and cut short.
public struct Rejection: Error, Equatable, Sendable, CustomStringConvertible {
    /// The raw values are the names that the service reports.
    @nonexhaustive
    public enum Reason: String, CaseIterable, Sendable {
        case malformed = "MALFORMED"
        case challengeNotSigned = "CHALLENGE_NOT_SIGNED"
        case appIDMismatch = "APP_ID_MISMATCH"
        case buildNotAllowed = "BUILD_NOT_ALLOWED"
        case certificateInvalid = "CERTIFICATE_INVALID"
        case certificateExpired = "CERTIFICATE_EXPIRED"
        case nonceMismatch = "NONCE_MISMATCH"
        case keyIDMismatch = "KEY_ID_MISMATCH"
        case environmentMismatch = "ENVIRONMENT_MISMATCH"
        case counterNotZero = "COUNTER_NOT_ZERO"
        case receiptInvalid = "RECEIPT_INVALID"
        case receiptStale = "RECEIPT_STALE"
        case macSecurityReduced = "MAC_SECURITY_REDUCED"
        case signatureInvalid = "SIGNATURE_INVALID"
        case counterReplayed = "COUNTER_REPLAYED"
        case systemNotAllowed = "SYSTEM_NOT_ALLOWED"
    }

    /// The kind of failure, for programs to act on.
    public let reason: Reason
    /// What was checked, such as "App ID". Like the next two, it is for people, and its wording may change.
    public let checked: String
    /// What a valid proof would have had.
    public let expected: String
    /// What this proof had instead.
    public let seen: String

    init(_ reason: Reason, of checked: String, expected: String, seen: String) {
        self.reason = reason
        self.checked = checked
        self.expected = expected
        self.seen = seen
    }

    package var detail: String {
        "\(checked): expected \(expected), saw \(seen)"
    }

    /// The reason and the three texts as one line, for a log.
    public var description: String {
        "\(reason.rawValue): \(detail)"
    }
}
