package import AttestVerifier

/// One app, as the configuration describes it.
package struct AppSettings: Sendable {
    package let name: String
    package let appID: String
    package var environment = AppEnvironment.production
    /// In place of Apple's.
    package var testRoots: TrustRoots?
    package var requiresAttestChallenge = true
    package var requiresAssertChallenge = true
    package var attestChallengeLifetime = Duration.seconds(15 * 60)
    package var assertChallengeLifetime = Duration.seconds(5 * 60)
    package var receiptMaxAge = Duration.seconds(5 * 60)
    package var keepsReceipts = true
    package var counterWindow: UInt8 = 0
    package var builds = BuildRules()
    package var policy = Policy()

    package init(name: String, appID: String) {
        self.name = name
        self.appID = appID
    }
}

/// An app's rollout settings. See `Policy` in rollout.proto.
package struct Policy: Equatable, Sendable {
    package var admitPercent = 100.0
    package var enforcePercent = 100.0
    package var admissionsPerSecond: UInt32 = 90
    package var admissionsPerSubjectPerHour: UInt32 = 10
    package var assertionsPerKeyPerMinute: UInt32 = 0
    package var allowsUnsupported = false
    package var failsOpen = false

    package init() {}
}
