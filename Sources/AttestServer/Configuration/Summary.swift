import AttestApple
import AttestEncoding
import AttestHTTP
import AttestNetworking
import AttestRedis
import AttestService
import AttestVerifier

extension Configuration {
    /// What the server would do with this configuration, without its secrets.
    package var summary: String {
        let store = redis.map { "\($0.endpoint), database \($0.database), prefix \(quoted(redisPrefix))" }
        let lines = [
            "listen   \(listen)", "metrics  \(metricsListen)",
            "workers  \(workers == 0 ? "one for each usable CPU" : "\(workers)")",
            "redis    \(store ?? "private, with its data in \(escaped(dataFolder))")",
        ]
        return (lines + apps.map(\.summary)).joined(separator: "\n")
    }
}

extension AppSettings {
    fileprivate var summary: String {
        let categories = builds.allowedCategories.map(\.description).sorted().joined(separator: ", ")
        let versions = builds.deniedBundleVersions.sorted().map { quoted($0) }.joined(separator: ", ")
        return """
            app      \(name): \(appID), \(environment.rawValue), \(testRoots == nil ? "Apple's roots" : "test roots")
                     attest: challenge \(requiresAttestChallenge ? "required" : "optional") \
            (\(attestChallengeLifetime.text)), receipt at most \(receiptMaxAge.text) old \
            and \(keepsReceipts ? "kept" : "not kept")
                     assert: challenge \(requiresAssertChallenge ? "required" : "optional") \
            (\(assertChallengeLifetime.text)), counter window \(counterWindow)
                     builds: \(categories.isEmpty ? "any category" : categories)\
            \(versions.isEmpty ? "" : "; not version \(versions)")
                     policy until the first update: \(policy.settingsText)
            """ + (apple?.summary ?? "")
    }
}

extension AppleSettings {
    fileprivate var summary: String {
        """

                 apple: team \(credentials.teamID), key \(credentials.keyID), DeviceCheck at \(deviceCheckOrigin)
                 risk metric: from \(riskOrigin), \
        \(refreshesPerSecond == 0 ? "on demand only" : "up to \(refreshesPerSecond) refreshes a second")
        """
    }
}
