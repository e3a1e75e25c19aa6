package struct EvaluateRequest: Equatable, Sendable {
    package var app: String
    package var subject: Subject
    package var claimsUnsupported: Bool
    package var labels: RequestLabels

    package init(app: String, subject: Subject, claimsUnsupported: Bool, labels: RequestLabels = .none) {
        self.labels = labels
        self.app = app
        self.subject = subject
        self.claimsUnsupported = claimsUnsupported
    }
}

package struct EvaluateResponse: Equatable, Sendable {
    package var verdict: Verdict
    package var subjectHasKeys: Bool

    package init(verdict: Verdict, subjectHasKeys: Bool) {
        self.verdict = verdict
        self.subjectHasKeys = subjectHasKeys
    }
}
