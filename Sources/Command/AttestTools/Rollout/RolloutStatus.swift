import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestSupport
import FoundationEssentials
import Glibc

let emergencyShadowNotice =
    "this server is in emergency_shadow, so it denies only the revoked and the blocked whatever the policy says"

/// What `rollout status` is to count.
package struct StatusQuery {
    let window: Duration
    /// Nil for the whole app.
    let action: String?
    let isByVersion: Bool

    package init(window: Duration, action: String?, isByVersion: Bool) {
        self.window = window
        self.action = action
        self.isByVersion = isByVersion
    }
}

/// Where one app's rollout stands.
struct RolloutStatus {
    /// Some verdicts, added up. Challenges have no verdict, so they are left out.
    struct Shares {
        var verdicts: UInt64 = 0
        var denied: UInt64 = 0
        /// The verdicts that would be denials if everyone were enforced, by reason.
        var failures: [Reason: UInt64] = [:]

        var deniedAtFullEnforcement: UInt64 {
            failures.values.reduce(0, +)
        }

        var commonestFailure: Reason? {
            failures.max { ($0.value, $1.key.rawValue) < ($1.value, $0.key.rawValue) }?.key
        }

        func share(_ count: UInt64) -> Double {
            Double(count) / Double(max(1, verdicts))
        }
    }

    let app: String
    let applied: AppliedPolicy
    let query: StatusQuery
    /// Split by action, and by version if the query asks for that.
    var rows: [OutcomeCount] = []
    /// Why the rows could not be read, if they could not.
    var statsError: String?

    var actions: [ActionPolicy] {
        applied.actions.filter { query.action == nil || $0.action == query.action }
    }

    /// One row for each call, reason and cohort.
    var outcomes: [OutcomeCount] {
        rows.merged { _ in .none }
    }

    var total: Shares {
        shares(of: rows)
    }

    /// The release with the most failures comes first.
    var versions: [(version: String, shares: Shares)] {
        let all = Dictionary(grouping: rows, by: \.labels.clientVersion).map { (version: $0, shares: shares(of: $1)) }
        return all.filter { $0.shares.verdicts > 0 }.sorted {
            ($1.shares.deniedAtFullEnforcement, $0.version) < ($0.shares.deniedAtFullEnforcement, $1.version)
        }
    }

    /// The requests with a token of each provider, in the order of their names.
    var providers: [(provider: String, shares: Shares)] {
        let groups = Dictionary(grouping: rows.filter { !$0.labels.provider.isEmpty }, by: \.labels.provider)
        return groups.sorted { $0.key < $1.key }.map { ($0, shares(of: $1)) }
    }

    func shares(ofAction action: String) -> Shares {
        shares(of: rows.filter { $0.labels.action == action })
    }

    private func shares(of rows: [OutcomeCount]) -> Shares {
        var shares = Shares()
        for row in rows where row.call != .challenge {
            shares.verdicts += row.count
            shares.denied += row.denied
            // An overload says nothing about the app, and anyone can cause one.
            guard row.reason != .overloaded else { continue }
            let action = applied.actions.first { $0.action == row.labels.action }
            let policy = action.map { applied.policy.relaxed(by: $0.policy) } ?? applied.policy
            if !policy.allows(row.reason, in: .enforced) { shares.failures[row.reason, default: 0] += row.count }
        }
        return shares
    }
}

extension ServerClient {
    /// With `watching`, it prints again every two seconds until it is interrupted or nobody reads.
    package func printStatus(of apps: [String], _ query: StatusQuery, asJSON: Bool, watching: Bool) throws {
        let clear = watching && !asJSON && Console.output.isTerminal ? "\u{1B}[H\u{1B}[2J" : ""
        func show(_ statuses: [RolloutStatus]) throws -> Bool {
            let pages = try statuses.map { asJSON ? try $0.json : $0.text(at: Date()) }
            return Console.output.write(clear + pages.joined(separator: asJSON ? "\n" : "\n\n"))
        }
        let first = try apps.map { try status(of: $0, query) }
        var isRead = try show(first)
        // The policy is worth showing without the counts, but a script must not take them for zeros.
        if !watching, let error = first.compactMap(\.statsError).first { throw ToolFailure(error) }
        while watching, isRead {
            sleep(2)
            do {
                isRead = try show(apps.map { try status(of: $0, query) })
            } catch {
                // An incident is when a watch is needed most.
                Console.error.write("\(Date().rfc3339): \(error)")
            }
        }
    }

    private func status(of app: String, _ query: StatusQuery) throws -> RolloutStatus {
        var status = RolloutStatus(app: app, applied: try policy(of: app), query: query)
        if let action = query.action { _ = try status.applied.policy(ofAction: action) }
        var request = GetStatsRequest(
            app: app, window: query.window, isByAction: !status.applied.actions.isEmpty,
            isByClientVersion: query.isByVersion)
        request.isByProvider = true
        do {
            let rows = try call(RolloutRPC.getStats, request).outcomes
            status.rows = rows.filter { query.action == nil || $0.labels.action == query.action }
        } catch let failure as Status where failure.code == .unavailable {
            status.statsError = failure.description
        }
        return status
    }
}
