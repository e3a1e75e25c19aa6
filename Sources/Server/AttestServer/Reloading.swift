import AttestGRPC
import AttestNetworking
import AttestRedis
import AttestService
import AttestSupport
import Glibc

extension Server {
    private static let secondsBetweenFileChecks = 1

    /// Blocks until SIGTERM or SIGINT. Meanwhile it reloads on SIGHUP and, with `watch_files`, when a file changes.
    /// `loaded` has the files that the server started with.
    package func reloadUntilTerminated(from file: String, loaded: ConfigurationFiles) {
        var files = loaded
        while true {
            let signal = ControlSignals.wait(seconds: Self.secondsBetweenFileChecks)
            if let signal, signal != SIGHUP { return }
            guard signal == SIGHUP || (watchesFiles && files.haveSettledOnAChange()) else { continue }
            files = ConfigurationFiles()
            reload(from: file, reading: files)
        }
    }

    /// If anything is wrong with the file, this logs why and changes nothing.
    private func reload(from file: String, reading files: ConfigurationFiles) {
        do {
            let next = try Configuration(file: file, files: files)
            // The file may name another address than the one that is being served.
            if let problem = endpoints.compactMap(next.problem(servingOn:)).first { throw ConfigurationError(problem) }
            apply(next)
            incidents.hasLastReloadFailed.withLock { $0 = false }
            log.info(
                "reloaded the configuration",
                ["apps": "\(next.apps.count)", "callers": "\(next.callers?.all.count ?? 0)"])
        } catch {
            incidents.hasLastReloadFailed.withLock { $0 = true }
            log.error("the configuration was not reloaded, and the old one stays", ["cause": "\(error)"])
        }
    }

    private func apply(_ next: Configuration) {
        let ignored = startedWith.settingsThatNeedARestart(toBecome: next)
        var apps = rules.apps.replacingApps(with: next.apps)
        apps.isInEmergencyShadow = next.isInEmergencyShadow
        apps.tokens = next.tokens
        apps.logDenials(next.logsDenials)
        // Certificates that are meant for another Redis would not suit the one in use.
        let redisTLS = ignored.contains("redis") ? nil : next.redis?.tls
        let nextRules = Lane.Rules(
            apps: apps, tls: next.tls, callers: next.callers, allowsAnonymous: next.allowsAnonymous, redisTLS: redisTLS)
        lanes[0].fetchIssuerKeys(for: nextRules)
        if let failure = lanes[0].prepare(for: nextRules) {
            log.warning("a new app or action answers UNAVAILABLE until its policy can be read", ["cause": failure])
        }
        apps.applyConfiguredPolicies(after: rules.apps)
        if rules.apps.isInEmergencyShadow, !next.isInEmergencyShadow {
            log.info("emergency_shadow is off, and the policies apply again")
        }
        rules = nextRules
        watchesFiles = next.watchesFiles
        for lane in lanes { lane.adopt(rules) }
        warn(aboutReloadableSettingsOf: next)
        if !ignored.isEmpty {
            log.warning("some changes need a restart", ["settings": ignored.joined(separator: ", ")])
        }
    }
}

extension Configuration {
    fileprivate func settingsThatNeedARestart(toBecome next: Configuration) -> [String] {
        // A reload renews the certificates for Redis, so they do not count here.
        var renewedRedis = redis
        if redis?.tls != nil, let tls = next.redis?.tls { renewedRedis?.tls = tls }
        let isSame: KeyValuePairs<String, Bool> = [
            "listen": listen == next.listen, "metrics_listen": metricsListen == next.metricsListen,
            "http_listen": httpListen == next.httpListen, "api_listen": apiListen == next.apiListen,
            "workers": workers == next.workers,
            "loops": loops == next.loops, "vector_signatures": wantsVectorSignatures == next.wantsVectorSignatures,
            "data_dir": dataFolder == next.dataFolder,
            "redis": renewedRedis == next.redis && redisPrefix == next.redisPrefix,
            "max_connections": limits.connections == next.limits.connections,
            "max_connection_age": limits.connectionAge == next.limits.connectionAge,
        ]
        return isSame.filter { !$0.value }.map(\.key)
    }
}
