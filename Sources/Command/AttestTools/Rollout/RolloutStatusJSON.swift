import AttestAPI
import AttestModel
import AttestSupport

// Programs read these names, so none may change.
extension RolloutStatus {
    private struct StatusJSON: Encodable {
        let app: String
        let action: String?
        let policy: PolicyJSON
        let emergencyShadow: Bool
        let statsError: String?
        let windowSeconds: Double
        let outcomes: [OutcomeJSON]
        let verdicts: UInt64
        let deniedShare: Double
        let deniedShareAtFullEnforcement: Double
        let actions: [GroupJSON]
        let providers: [GroupJSON]
        let versions: [GroupJSON]?
    }

    private struct OutcomeJSON: Encodable {
        let call: String
        let reason: String
        let cohort: String
        let count: UInt64
        let denied: UInt64
    }

    /// The verdicts of one action, one provider, or one version of the app.
    private struct GroupJSON: Encodable {
        let action: String?
        let policy: PolicyJSON?
        let clientVersion: String?
        let provider: String?
        let verdicts: UInt64
        let deniedShare: Double
        let deniedShareAtFullEnforcement: Double
        let commonestFailure: String?

        init(_ shares: Shares, action: ActionPolicy? = nil, clientVersion: String? = nil, provider: String? = nil) {
            self.provider = provider
            self.action = action?.action
            self.clientVersion = clientVersion
            policy = action.map { PolicyJSON($0.policy, fields: PolicyField.ofActions) }
            verdicts = shares.verdicts
            deniedShare = shares.share(shares.denied)
            deniedShareAtFullEnforcement = shares.share(shares.deniedAtFullEnforcement)
            commonestFailure = shares.commonestFailure?.name
        }
    }

    var json: String {
        get throws {
            let outcomeRows = outcomes.map {
                OutcomeJSON(
                    call: $0.call.rawValue, reason: $0.reason.name, cohort: $0.cohort.name, count: $0.count,
                    denied: $0.denied)
            }
            let whole = GroupJSON(total)
            return try jsonLine(
                StatusJSON(
                    app: app, action: query.action, policy: PolicyJSON(applied.policy),
                    emergencyShadow: applied.isInEmergencyShadow, statsError: statsError,
                    windowSeconds: query.window.inSeconds, outcomes: outcomeRows, verdicts: whole.verdicts,
                    deniedShare: whole.deniedShare, deniedShareAtFullEnforcement: whole.deniedShareAtFullEnforcement,
                    actions: actions.map { GroupJSON(shares(ofAction: $0.action), action: $0) },
                    providers: providers.map { GroupJSON($1, provider: $0) },
                    versions: query.isByVersion ? versions.map { GroupJSON($1, clientVersion: $0) } : nil))
        }
    }
}
