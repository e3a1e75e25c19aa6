import AttestModel

/// All that a verdict depends on besides the proof, and what it is counted under.
struct RequestScope {
    let call: CallKind
    /// Nil for an HTTP request that has neither a subject nor an installation.
    let subject: Subject?
    var action: AppPolicies.Action?
    var labels = RequestLabels.none
}
