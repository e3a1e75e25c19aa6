import AttestAPI
import AttestCrypto
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestRedis
import AttestService
import AttestStore
import AttestSupport
import FoundationEssentials

/// The page at /metrics. Its names are a promise, and docs/reference/monitoring.md lists them.
struct Metrics {
    /// Three methods are named `Check`, and the health service's has always had that label.
    private static let checkLabels = [AppAttestRPC.check.path: "GRPCCheck", EnvoyRPC.check.path: "EnvoyCheck"]
    let lanes: [LaneReadings]
    let incidents: Incidents

    /// As the first lane has them.
    var apps: [(key: String, value: Apps.Readings)] {
        lanes[0].apps.sorted { $0.key < $1.key }
    }

    var text: String {
        var page = Exposition()
        addOutcomes(to: &page)
        addPolicies(to: &page)
        addBackgroundWork(to: &page)
        addProviders(to: &page)
        addQuotas(to: &page)
        addLoad(to: &page)
        addPeers(to: &page)
        addIncidents(to: &page)
        page.begin("gauge", "attestd_build_info", "Always 1, with the version as a label.")
        page.add(1, ["version": attestdVersion])
        if let usage = try? ProcessUsage() {
            page.begin("counter", "process_cpu_seconds_total", "User and system CPU time.")
            page.add(usage.cpuTime.inSeconds)
            page.begin("gauge", "process_resident_memory_bytes", "Resident memory.")
            page.add(usage.residentBytes)
        }
        return page.text
    }

    private func addOutcomes(to page: inout Exposition) {
        let names = apps.map(\.key)
        let outcomes = names.flatMap { app in
            sum { $0.apps[app]?.outcomes ?? [:] }.map { (app: app, outcome: $0, count: $1) }
        }
        page.begin("counter", "attestd_verdicts_total", "Verdicts on enrolments and requests.")
        for (app, outcome, count) in outcomes where outcome.call != .challenge {
            var labels = [
                ("app", app), ("call", outcome.call.rawValue), ("reason", outcome.reason.name),
                ("cohort", outcome.cohort.name), ("allow", "\(!outcome.isDenied)"),
            ]
            // To Prometheus, an absent label is an empty one.
            if !outcome.action.isEmpty { labels.append(("action", outcome.action)) }
            if !outcome.provider.isEmpty { labels.append(("provider", outcome.provider)) }
            page.add(count, labelled: labels)
        }
        page.begin("counter", "attestd_challenges_total", "Answers to Challenge, for either purpose.")
        for (app, outcome, count) in outcomes where outcome.call == .challenge {
            page.add(count, ["app": app, "reason": outcome.reason.name, "cohort": outcome.cohort.name])
        }
        page.begin("counter", "attestd_token_refusals_total", "Tokens that were TOKEN_INVALID, by cause.")
        for app in names {
            let counts = sum { $0.apps[app]?.activity.tokenRefusals ?? [:] }
            for cause in TokenRefusal.allCases { page.add(counts[cause] ?? 0, ["app": app, "cause": cause.rawValue]) }
        }
        page.begin("counter", "attestd_admissions_total", "Requests to enrol a key, by result.")
        for app in names {
            let counts = sum { $0.apps[app]?.activity.admissions ?? [:] }
            for result in Admission.allCases { page.add(counts[result] ?? 0, ["app": app, "result": result.rawValue]) }
        }
    }

    private func addPolicies(to page: inout Exposition) {
        let policies = apps.map { (app: $0, policy: $1.policy) }
        page.begin("gauge", "attestd_policy_read", "1 once this server has read the app's policy from Redis.")
        for (app, policy) in policies { page.add(policy == nil ? 0 : 1, ["app": app]) }
        page.begin("gauge", "attestd_policy", "The policy that this server applies, by field.")
        for case (let app, let policy?) in policies {
            for field in PolicyField.scalars {
                page.add(policy.number(of: field), ["app": app, "field": field.rawValue])
            }
            page.add(Double(policy.version), ["app": app, "field": "version"])
        }
        page.begin("gauge", "attestd_action_policy", "The policy that this server applies to an action, by field.")
        for (app, readings) in apps where readings.policy != nil {
            for entry in readings.actionPolicies {
                for field in PolicyField.ofActions {
                    page.add(
                        entry.policy.number(of: field), ["app": app, "action": entry.action, "field": field.rawValue])
                }
            }
        }
        page.begin("gauge", "attestd_admission_overbooking", "How many times admissions_per_second may now be issued.")
        for app in apps.map(\.key) { page.add(lanes.compactMap { $0.apps[app]?.overbooking }.max() ?? 1, ["app": app]) }
    }

    private func addBackgroundWork(to page: inout Exposition) {
        page.begin("counter", "attestd_unrecorded_failures_total", "Failed proofs that ExplainSubject will not show.")
        for app in apps.map(\.key) {
            page.add(lanes.compactMap { $0.apps[app]?.activity.droppedFailures }.reduce(0, +), ["app": app])
        }
        page.begin("counter", "attestd_unlogged_denials_total", "Lines of log_denials that were dropped.")
        for app in apps.map(\.key) {
            page.add(lanes.compactMap { $0.apps[app]?.activity.unloggedDenials }.reduce(0, +), ["app": app])
        }
        page.begin("gauge", "attestd_recent_revocations", "Keys and subjects whose tokens this server refuses.")
        page.add(lanes[0].revocationCount)
        let refreshes = apps.map { ($0, $1.activity) }.filter { $1.refreshBacklog != nil }
        page.begin("gauge", "attestd_refresh_backlog", "Receipts that are due and that no server has taken.")
        for (app, activity) in refreshes { page.add(activity.refreshBacklog ?? 0, ["app": app]) }
        page.begin("counter", "attestd_refreshes_total", "Background refreshes of receipts, by result.")
        for (app, activity) in refreshes {
            for ending in RiskRefresher.Ending.allCases {
                page.add(activity.refreshes[ending] ?? 0, ["app": app, "result": ending.rawValue])
            }
        }
    }

    private func addProviders(to page: inout Exposition) {
        page.begin("counter", "attestd_vouched_tokens_total", "Tokens that IssueToken has issued.")
        for app in apps.map(\.key) {
            for (provider, count) in sum({ $0.apps[app]?.activity.vouchedTokens ?? [:] }).sorted(by: <) {
                page.add(count, ["app": app, "provider": provider])
            }
        }
        page.begin("gauge", "attestd_provider_fetch_failing", "1 if the last fetch of a provider's keys has failed.")
        for (app, readings) in apps {
            for (provider, isFailing) in readings.isKeyFetchFailing.sorted(by: { $0.key < $1.key }) {
                page.add(isFailing ? 1 : 0, ["app": app, "provider": provider])
            }
        }
    }

    private func addLoad(to page: inout Exposition) {
        page.begin("histogram", "attestd_call_duration_seconds", "From a request's last byte to its answer.")
        let latencies = lanes.reduce(into: [:]) { $0.merge($1.callLatencies, uniquingKeysWith: +) }
        for (path, histogram) in latencies.sorted(by: { $0.key < $1.key }) {
            page.add(histogram, ["call": Self.checkLabels[path] ?? String(path.split(separator: "/").last ?? "")])
        }
        page.add(lanes.compactMap(\.http?.latency).reduce(LatencyHistogram(), +), ["call": "HTTPCheck"])
        page.add(lanes.compactMap(\.api?.latency).reduce(LatencyHistogram(), +), ["call": "API"])
        page.begin("histogram", "attestd_redis_duration_seconds", "From a Redis command to its reply.")
        page.add(lanes.map(\.redisLatency).reduce(LatencyHistogram(), +))
        page.begin("gauge", "attestd_redis_up", "1 if every connection to Redis is up.")
        page.add(lanes.allSatisfy(\.redisIsUp) ? 1 : 0)
        page.begin("gauge", "attestd_queue_depth", "Proofs that wait for a worker.")
        page.add(lanes.map(\.queueDepth).reduce(0, +))
        page.begin("counter", "attestd_signatures_total", "Checked signatures of assertions and tokens, by path.")
        let signatures = sum(\.signatures)
        for path in SignaturePath.allCases { page.add(signatures[path] ?? 0, ["path": path.rawValue]) }
        page.begin("gauge", "attestd_calls_in_progress", "Backend calls that are in progress and not yet answered.")
        page.add(lanes.map(\.callsInProgress).reduce(0, +))
        page.begin("counter", "attestd_shed_calls_total", "Calls refused or dropped, by the bound that they met.")
        for (bound, count) in sum(\.shed).sorted(by: <) { page.add(count, ["bound": bound]) }
    }

    private func addPeers(to page: inout Exposition) {
        page.begin("gauge", "attestd_connections", "Open gRPC connections.")
        page.add(lanes.map(\.connections).reduce(0, +))
        page.begin("gauge", "attestd_http_connections", "Open connections of the HTTP front.")
        page.add(lanes.compactMap(\.http?.connections).reduce(0, +))
        page.begin("counter", "attestd_http_responses_total", "Responses of the HTTP front, by status.")
        let responses = sum { $0.http?.responsesByStatus ?? [:] }
        for (status, count) in responses.sorted(by: <) { page.add(count, ["status": "\(status)"]) }
        page.begin("counter", "attestd_api_responses_total", "Responses of the JSON API and the console, by status.")
        for (status, count) in sum({ $0.api?.responsesByStatus ?? [:] }).sorted(by: <) {
            page.add(count, ["status": "\(status)"])
        }
        page.begin("counter", "attestd_dropped_connections_total", "Connections that the server cut, by cause.")
        let dropped = sum { $0.droppedConnections.merging($0.http?.droppedConnections ?? [:], uniquingKeysWith: +) }
        for cause in DropCause.allCases { page.add(dropped[cause] ?? 0, ["cause": cause.rawValue]) }
        page.begin("counter", "attestd_turned_away_calls_total", "Calls of no caller, or outside a caller's services.")
        page.add(lanes.map(\.turnedAwayCalls).reduce(responses[HTTPFront.notACaller] ?? 0, +))
        page.begin("counter", "attestd_gateway_mistakes_total", "Checks that a gateway asked for wrongly, by front.")
        for (front, count) in sum(\.gatewayMistakes).sorted(by: <) { page.add(count, ["front": front]) }
    }

    private func addIncidents(to page: inout Exposition) {
        page.begin("gauge", "attestd_ready", "1 while the server is ready.")
        page.add(lanes.allSatisfy(\.isReady) ? 1 : 0)
        page.begin("gauge", "attestd_emergency_shadow", "1 while emergency_shadow keeps this server from denying.")
        page.add(lanes.contains(where: \.isInEmergencyShadow) ? 1 : 0)
        page.begin("counter", "attestd_redis_refusals_total", "Commands that Redis did not carry out, by cause.")
        let refusals = sum(\.redisRefusals)
        for cause in RedisFailure.Refusal.allCases { page.add(refusals[cause] ?? 0, ["cause": cause.rawValue]) }
        page.begin("gauge", "attestd_data_loss_timestamp_seconds", "When Redis was last seen to have lost data, or 0.")
        page.add(Int(incidents.losses.lastReportedAt?.timeIntervalSince1970 ?? 0))
        page.begin("counter", "attestd_ended_eras_total", "Times that Redis may have forgotten a write, by cause.")
        let endedEras = incidents.losses.endedEras
        for cause in Era.Cause.allCases { page.add(endedEras[cause] ?? 0, ["cause": cause.name]) }
        page.begin("gauge", "attestd_reload_failed", "1 if the last reload of the configuration was refused.")
        page.add(incidents.hasLastReloadFailed.withLock { $0 } ? 1 : 0)
        page.begin("gauge", "attestd_log_stall_seconds", "How long the log has been waiting for its reader.")
        page.add(incidents.logStall.inSeconds)
        page.begin(
            "counter", "attestd_dropped_log_lines_total", "Log lines that were dropped because nobody read them.")
        page.add(incidents.droppedLogLines)
    }

    func sum<Key>(_ counts: (LaneReadings) -> [Key: UInt64]) -> [Key: UInt64] {
        lanes.reduce(into: [:]) { $0.merge(counts($1), uniquingKeysWith: &+) }
    }
}
