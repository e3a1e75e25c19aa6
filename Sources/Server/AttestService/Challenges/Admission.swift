/// How a request for an attestation challenge ended. The raw values are a metric's labels.
package enum Admission: String, CaseIterable, Sendable {
    case admitted
    case notAdmitted = "not_admitted"
    case paused
    case subjectLimited = "subject_limited"
    case budgetExhausted = "budget_exhausted"
    case blocked
}
