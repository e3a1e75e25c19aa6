package import AttestModel
import AttestStore
package import AttestVerifier

/// One app, as the configuration describes it.
package struct AppSettings: Sendable {
    package let name: String
    package let appID: String
    /// Those of a former team, or of a second bundle.
    package var otherAppIDs: [String] = []
    package var environment = AppEnvironment.production
    /// In place of Apple's.
    package var testRoots: TrustRoots?
    package var requiresAttestChallenge = true
    package var requiresAssertChallenge = true
    package var attestChallengeLifetime = Duration.seconds(15 * 60)
    package var assertChallengeLifetime = Duration.seconds(5 * 60)
    /// The one-time challenges for assertions that a lane stores for one subject. 0 is unlimited.
    package var challengesPerSubjectPerMinute: UInt32 = 1000
    package var receiptMaxAge = Duration.seconds(5 * 60)
    package var keepsReceipts = true
    package var counterWindow: UInt8 = 0
    package var builds = BuildRules()
    package var minOSVersion: OSVersion?
    package var apple: AppleSettings?
    /// It holds until the first update.
    package var policy = Policy()
    package var debugSecrets: [DebugSecret] = []
    package var providers: [ProviderSettings] = []
    package var quotas: [QuotaSettings] = []
    package var actions: [ActionSettings] = []
    /// Where the app makes its own calls. It starts and ends with a slash.
    package var devicePath = "/app-attest/"
    /// The header, in lower case, in which a gateway names the subject.
    package var subjectHeader: String?
    /// How many times `admissions_per_second` may be issued while few challenges come back.
    package var admissionOverbooking = 1
    package var tokenLifetime = Duration.seconds(15 * 60)
    /// What one key's tokens get from one server. 0 is unlimited.
    package var tokenRequestsPerMinute: UInt32 = 0

    package init(name: String, appID: String) {
        self.name = name
        self.appID = appID
    }

    var refreshesInBackground: Bool {
        guard let apple else { return false }
        return apple.refreshesPerSecond > 0
    }
}

/// A kind of request that has a policy of its own, as the configuration describes it.
package struct ActionSettings: Sendable {
    package let name: String
    package var acceptsTokens = false
    package var acceptedProviders: [String] = []
    package var quotas: [String] = []
    package var cost: UInt64 = 1
    /// It holds until the first update.
    package var policy = Policy()

    package init(name: String) {
        self.name = name
    }
}
