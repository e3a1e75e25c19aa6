import AttestModel
import AttestSupport

/// Says whether an app's enforcement can be raised. Each action is judged by itself, since a busy one that works would
/// hide a rare one that fails.
struct ReadinessJudge {
    private static let mostSentencesOfAKind = 5
    /// A device chooses its version, so one with few requests is not worth a sentence.
    private static let fewestRequestsOfARelease: UInt64 = 20
    private static let widestCounterWindow: UInt8 = 64

    private let request: ReadinessRequest
    private let app: App
    private let rows: [OutcomeCount]

    /// `rows` are split by action and by version.
    init(_ request: ReadinessRequest, of app: App, given rows: [OutcomeCount]) {
        self.request = request
        self.app = app
        // Anyone can cause an overload, and would otherwise dilute a failure with it.
        self.rows = rows.filter { $0.call.isRequest && $0.cohort != .notAdmitted && !$0.reason.isOutage }
    }

    var readiness: Readiness {
        let actions = groups(by: \.labels.action)
        let failing = actions.filter { $0.share >= request.threshold && !isHeldBack($0.name) }
        let total = actions.map(\.requests).reduce(0, +)
        let hasEnough = total >= request.minRequests
        var remarks: [String] = []
        if !hasEnough {
            remarks.append(
                "Readiness is not known yet. Admitted subjects made \(counted(Int(total), "request")), and a judgement needs "
                    + "\(grouped(Int(clamping: request.minRequests))). Wait, look further back, or admit more subjects."
            )
        }
        remarks += failing.prefix(Self.mostSentencesOfAKind).map(describeFailing)
        if failing.count > Self.mostSentencesOfAKind {
            remarks.append("\(failing.count - Self.mostSentencesOfAKind) more actions are over the threshold too.")
        }
        remarks += failingReleases + knownCures + cautions(given: actions)
        return Readiness(isReady: hasEnough && failing.isEmpty, actions: actions, remarks: remarks)
    }

    /// The worst comes first.
    private func groups(by label: (OutcomeCount) -> String) -> [Readiness.Action] {
        let groups = Dictionary(grouping: rows, by: label).map { name, rows in
            var failures: [Reason: UInt64] = [:]
            for row in rows where app.policies.policy(ofAction: row.labels.action).wouldDeny(row.reason) {
                failures[row.reason, default: 0] += row.count
            }
            return Readiness.Action(
                name: name, requests: rows.map(\.count).reduce(0, +), wouldDeny: failures.values.reduce(0, +),
                mainReason: failures.max { ($0.value, $1.key.rawValue) < ($1.value, $0.key.rawValue) }?.key)
        }
        return groups.sorted { ($1.share, $1.wouldDeny, $0.name) < ($0.share, $0.wouldDeny, $1.name) }
    }

    /// With no failure among 3/p requests, the share that fails is below p with a confidence of 95%.
    private var fewestToCallSafe: UInt64 {
        UInt64(min(3 / request.threshold, 1e15).rounded(.up))
    }

    private func isHeldBack(_ action: String) -> Bool {
        app.policies.action(named: action)?.policy.current.enforcePercent == 0
    }

    private func describeFailing(_ action: Readiness.Action) -> String {
        guard !action.name.isEmpty else { return "Without an action, \(Self.describe(action))" }
        return
            "For action \(action.name), \(Self.describe(action)) To enforce the rest meanwhile, hold this action in shadow mode."
    }

    private static func describe(_ group: Readiness.Action) -> String {
        let cause = group.mainReason.map { ", most for \($0.name). \($0.explanation)" } ?? "."
        let share = fixed(100 * group.share, decimals: 1)
        return "\(share)% of \(counted(Int(group.requests), "request")) would be denied\(cause)"
    }

    private var failingReleases: [String] {
        let releases = groups(by: \.labels.clientVersion).filter { release in
            let isNamed = !release.name.isEmpty && release.name != RequestLabels.otherVersions
            return isNamed && release.requests >= Self.fewestRequestsOfARelease && release.share >= request.threshold
        }
        let largest = releases.sorted { $0.wouldDeny > $1.wouldDeny }.prefix(Self.mostSentencesOfAKind)
        return largest.map { "From release \(quoted($0.name)), \(Self.describe($0))" }
    }

    private var knownCures: [String] {
        var sentences: [String] = []
        if case let unseen = count(of: .bodyUnseen), unseen > 0 {
            sentences.append(
                "A gateway did not show attestd the body of \(counted(unseen, "signed request")), which is BODY_UNSEEN. "
                    + "Use a configuration that shows bodies, or raise its limit on their size.")
        }
        if case let replays = count(of: .counterReplayed), replays > 0,
            app.settings.counterWindow < Self.widestCounterWindow
        {
            sentences.append(
                "COUNTER_REPLAYED came \(counted(replays, "time")), and counter_window is \(app.settings.counterWindow). "
                    + "Set it to \(Self.widestCounterWindow), so that honest requests may overtake each other.")
        }
        return sentences
    }

    private func cautions(given judged: [Readiness.Action]) -> [String] {
        let policies = app.policies
        let names = policies.actions.map(\.settings.name)
        var sentences: [String] = []
        if case let unseen = names.filter({ name in !judged.contains { $0.name == name } }), !unseen.isEmpty {
            sentences.append(
                "Nothing is known of \(Self.list(unseen)), for lack of requests. See that a route names it, or look further back."
            )
        }
        let few = judged.filter { !$0.name.isEmpty && $0.requests < fewestToCallSafe && $0.share < request.threshold }
        if !few.isEmpty {
            sentences.append(
                "For \(Self.list(few.map(\.name))), it is not known yet whether enforcing is safe. That takes "
                    + "\(grouped(Int(clamping: fewestToCallSafe))) requests of an action, so wait or look further back."
            )
        }
        if case let held = names.filter(isHeldBack), !held.isEmpty {
            sentences.append("Raising the app's enforcement leaves \(Self.list(held)) in shadow mode.")
        }
        if policies.own.current.admitPercent < 100 {
            sentences.append(
                "Only \(percentText(policies.own.current.admitPercent))% of subjects are admitted, and the others are not judged."
            )
        }
        if policies.all.contains(where: \.current.allowsUnsupported) {
            sentences.append(
                "allow_unsupported is on, so any client that claims to lack App Attest is served without a proof.")
        }
        if policies.isInEmergencyShadow {
            sentences.append("This server is in emergency_shadow, and enforces nothing.")
        }
        sentences.append(
            "If a gateway was set to serve requests while attestd is down, remove that line before you enforce.")
        return sentences
    }

    private func count(of reason: Reason) -> Int {
        Int(rows.filter { $0.reason == reason }.map(\.count).reduce(0, +))
    }

    private static func list(_ actions: [String]) -> String {
        let rest = actions.count > mostSentencesOfAKind ? " and \(actions.count - mostSentencesOfAKind) more" : ""
        return (actions.count == 1 ? "action " : "actions ")
            + actions.prefix(mostSentencesOfAKind).joined(separator: ", ") + rest
    }
}
