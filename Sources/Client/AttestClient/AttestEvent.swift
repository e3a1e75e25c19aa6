/// Something that the client did or met, for the app's log. It holds no key, token, challenge or request.
///
/// It is not an enum, so that later versions can add events without breaking an app's switch.
public struct AttestEvent: Hashable, Sendable, CustomStringConvertible {
    /// The server has a new key of this device.
    public static let enrolled = AttestEvent("enrolled")
    /// The rollout has not yet admitted this device, or enrolment is paused.
    public static let notAdmitted = AttestEvent("not_admitted")
    /// Apple, the network or the server failed an enrolment, which will be tried again later.
    public static let enrolmentFailed = AttestEvent("enrolment_failed")
    /// The device no longer has the key, as after a reinstall.
    public static let keyLost = AttestEvent("key_lost")
    /// The device could not sign.
    public static let signingFailed = AttestEvent("signing_failed")
    /// The session has a new token.
    public static let tokenRenewed = AttestEvent("token_renewed")
    /// No challenge could be had, so a request goes without a proof.
    public static let outage = AttestEvent("outage")
    /// A request goes without a proof, whatever the cause.
    public static let sentWithoutProof = AttestEvent("sent_without_proof")
    /// The server denied a request.
    public static let denied = AttestEvent("denied")
    /// A denial goes back to the app, and the same request may succeed shortly.
    public static let deniedForNow = AttestEvent("denied_for_now")
    /// A denial goes back to the app, and waiting will not help.
    public static let refused = AttestEvent("refused")
    /// A quota has too little left, and its 429 goes back to the app.
    public static let quotaExceeded = AttestEvent("quota_exceeded")
    /// A denied request goes again, with another proof.
    public static let sentAgain = AttestEvent("sent_again")

    /// The event's name, which suits a log or a metric.
    public let description: String

    private init(_ name: String) {
        description = name
    }
}
