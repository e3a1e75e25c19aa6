import AttestGRPC
import AttestService
import AttestSystem

extension Server {
    /// Applies the file's certificates, callers and apps. If anything is wrong, it logs why and changes nothing.
    package func reload(from file: String) {
        func refuse(_ cause: String) {
            log.error("the configuration was not reloaded, and the old one stays", ["cause": cause])
        }
        let next: Configuration
        do {
            next = try Configuration(file: file)
        } catch {
            return refuse(error.description)
        }
        // The file may name another address than the one that is being served.
        if let problem = next.exposure(of: endpoint) { return refuse(problem) }
        let nextRules = Lane.Rules(
            apps: rules.apps.replacingApps(with: next.apps), tls: next.tls, callers: next.callers)
        // Otherwise a new app would begin on the configuration's enforcement, whatever its rollout says.
        if let obstacle = lanes[0].prepare(for: nextRules) {
            return refuse("cannot read a new app's policy: \(obstacle)")
        }
        nextRules.apps.applyConfiguredPolicies()
        rules = nextRules
        for lane in lanes { lane.adopt(rules) }
        warn(aboutAccessUnder: next)
        let ignored = startedWith.settingsThatNeedARestart(toBecome: next)
        if !ignored.isEmpty {
            log.warning("some changes need a restart", ["settings": ignored.joined(separator: ", ")])
        }
        log.info(
            "reloaded the configuration", ["apps": "\(next.apps.count)", "callers": "\(next.callers?.all.count ?? 0)"])
    }
}

extension Configuration {
    fileprivate func settingsThatNeedARestart(toBecome next: Configuration) -> [String] {
        let isSame: KeyValuePairs<String, Bool> = [
            "listen": listen == next.listen, "metrics_listen": metricsListen == next.metricsListen,
            "workers": workers == next.workers, "data_dir": dataFolder == next.dataFolder,
            "redis": redis == next.redis && redisPrefix == next.redisPrefix,
            "max_connections": limits.connections == next.limits.connections,
            "max_connection_age": limits.connectionAge == next.limits.connectionAge,
        ]
        return isSame.filter { !$0.value }.map(\.key)
    }
}
