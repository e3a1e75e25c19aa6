import AttestModel

/// All that a verdict depends on besides the proof, and what it is counted under.
struct RequestScope {
    let call: CallKind
    /// Nil for an HTTP request that has neither a subject nor an installation.
    let subject: Subject?
    var action: AppPolicies.Action?
    var labels = RequestLabels.none
    /// Set while the request has yet to be charged to its action's quotas.
    var charging: QuotaFlow?
    /// Anyone can cause an overload, so none may serve a request that a quota would refuse.
    var isDeniedInOverload = false
}
