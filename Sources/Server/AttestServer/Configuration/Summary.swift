import AttestHTTP
import AttestModel
import AttestNetworking
import AttestRedis
import AttestService
import AttestSupport
import AttestVerifier

extension Configuration {
    /// What the server would do with this configuration, without its secrets.
    package var summary: String {
        let store = redis.map {
            "\($0)\($0.tls == nil ? "" : " over TLS"), database \($0.database), prefix \(quoted(redisPrefix))"
                + ($0.minReplicas == 0 ? "" : ", min_replicas \($0.minReplicas)")
        }
        let transport = tls == nil ? "" : " over TLS"
        let serverLines: [String?] = [
            "listen   \(listen)\(transport)", httpListen.map { "http     \($0)\(transport)" },
            apiListen.map { "api      \($0)\(transport)" },
            "metrics  \(metricsListen)", "workers  \(workers == 0 ? "one for each usable CPU" : "\(workers)")",
            loops == 0 ? nil : "loops    \(loops)", wantsVectorSignatures ? nil : "OpenSSL checks every signature",
            "redis    \(store ?? "private, with its data in \(escaped(dataFolder))")",
            tokens.map {
                "tokens   from \(quoted($0.issuer)), signed by \($0.keys[0].id); \(counted($0.keys.count, "key")) accepted"
            },
            isInEmergencyShadow ? "EMERGENCY SHADOW: only the revoked and the blocked are denied" : nil,
            watchesFiles ? "reloads when a file changes" : nil,
        ]
        let callerLines = callers?.all.map(\.summary) ?? []
        return (serverLines.compactMap { $0 } + callerLines + apps.map(\.summary)).joined(separator: "\n")
    }
}

extension CallerEntry {
    fileprivate var summary: String {
        let proofs = [tokenDigest.map { _ in "a token" }, certificateName.map { "a certificate for \(quoted($0))" }]
        return "caller   \(escaped(caller.name)), with \(proofs.compactMap { $0 }.joined(separator: " and ")): "
            + "\(services.joined(separator: ", ")) for \(caller.apps?.joined(separator: ", ") ?? "all apps")"
    }
}

extension AppSettings {
    fileprivate var summary: String {
        let categories = builds.allowedCategories.map(\.description).sorted().joined(separator: ", ")
        let versions = builds.deniedBundleVersions.sorted().map { quoted($0) }.joined(separator: ", ")
        return """
            app      \(name): \(([appID] + otherAppIDs).joined(separator: " or ")), \(environment.rawValue), \(testRoots == nil ? "Apple's roots" : "test roots")
                     attest: challenge \(requiresAttestChallenge ? "required" : "optional") \
            (\(attestChallengeLifetime.text)), receipt at most \(receiptMaxAge.text) old \
            and \(keepsReceipts ? "kept" : "not kept")
                     assert: challenge \(requiresAssertChallenge ? "required" : "optional") \
            (\(assertChallengeLifetime.text)), counter window \(counterWindow)
                     builds: \(categories.isEmpty ? "any category" : categories)\
            \(versions.isEmpty ? "" : "; not version \(versions)")
                     check: device calls under \(escaped(devicePath)), subject from \
            \(subjectHeader.map { "header \($0) or " } ?? "")the installation, tokens last \(tokenLifetime.text), \
            overbooking up to \(admissionOverbooking)
                     policy until the first update: \(policy.settingsText)
            """ + optionalLines.map { "\n         \($0)" }.joined() + actions.map(\.summary).joined()
                + (apple?.summary ?? "")
    }

    private var optionalLines: [String] {
        let lines = [
            minOSVersion.map { "systems: \($0) or later" },
            tokenRequestsPerMinute == 0 ? nil : "tokens: \(tokenRequestsPerMinute) requests a minute for each key",
            debugSecrets.isEmpty ? nil : "debug devices: \(debugSecrets.map(\.name).joined(separator: ", "))",
        ]
        return lines.compactMap { $0 } + providers.map(\.summary) + quotas.map { $0.summary(among: actions) }
    }
}

extension ActionSettings {
    fileprivate var summary: String {
        let proofs = acceptsTokens ? "tokens or assertions" : "assertions only"
        let providers = acceptedProviders.isEmpty ? "" : ", or providers \(acceptedProviders.joined(separator: ", "))"
        let line = "\n         action \(name): \(proofs)\(providers); \(policy.settingsText(of: PolicyField.ofActions))"
        guard !acceptsTokens, !acceptedProviders.isEmpty else { return line }
        return line + "\n           NOTE: a provider's token signs no request, so a changed or repeated one is verified"
    }
}

extension ProviderSettings {
    fileprivate var summary: String {
        guard let issuer else { return "provider \(name): tokens from IssueToken" }
        let subs = issuer.allowedSubs?.map { quoted($0) }.joined(separator: " or ") ?? "any"
        return "provider \(name): header \(issuer.header), keys at \(issuer.keysURL), iss \(quoted(issuer.name)), "
            + "aud \(quoted(issuer.audience)), sub \(subs)"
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
