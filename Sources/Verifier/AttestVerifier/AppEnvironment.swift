/// The App Attest environment in which a key was made. TestFlight and the App Store are always `production`.
public enum AppEnvironment: String, CaseIterable, Sendable {
    /// The sandbox, which a build from Xcode uses unless its entitlement says otherwise.
    case development
    /// What every distributed build uses.
    case production
}
