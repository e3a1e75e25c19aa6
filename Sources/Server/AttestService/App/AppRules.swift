import AttestVerifier

/// What a proof for one app is checked against. It never changes, so workers may read it.
final class AppRules: Sendable {
    let settings: AppSettings
    let verifier: AppAttestVerifier
    /// The app's name and environment, each as a line. What is hashed after them holds for no other app.
    let scope: [UInt8]
    let devicePath: [UInt8]
    /// The providers whose tokens attestd issues itself.
    let vouchingProviders: [String]
    /// Those of the other providers, in lower case.
    let providerHeaders: [String]

    init(_ settings: AppSettings) {
        self.settings = settings
        scope = Array("\(settings.name)\n\(settings.environment.rawValue)\n".utf8)
        devicePath = Array(settings.devicePath.utf8)
        vouchingProviders = settings.providers.filter { $0.issuer == nil }.map(\.name)
        providerHeaders = settings.providers.compactMap(\.issuer?.header)
        verifier = AppAttestVerifier(
            appIDs: [settings.appID] + settings.otherAppIDs,
            environment: settings.environment,
            minOSVersion: settings.minOSVersion,
            builds: settings.builds,
            receiptMaxAge: settings.receiptMaxAge,
            roots: settings.testRoots ?? .apple)
    }
}
