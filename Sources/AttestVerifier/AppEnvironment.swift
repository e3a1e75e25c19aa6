/// The App Attest environment in which a key was made. TestFlight and the App Store are always `production`.
public enum AppEnvironment: String, CaseIterable, Sendable {
    case development
    case production
}
