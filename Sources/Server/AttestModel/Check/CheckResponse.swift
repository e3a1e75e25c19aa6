/// The decision about an HTTP request. Nothing in it that goes to the app holds the verdict's reason or detail.
package struct CheckResponse: Equatable, Sendable {
    /// A response that attestd writes itself, in place of the backend's.
    package struct Answer: Equatable, Sendable {
        package let status: Int
        package let json: String

        package init(_ status: Int, json: String) {
            self.status = status
            self.json = json
        }

        /// `message` must need no escaping in JSON.
        package init(_ status: Int, error message: String) {
            self.init(status, json: #"{"error":"\#(message)"}"#)
        }

        package static let denial = Answer(403, error: "the request is denied")
    }

    /// Nil if the backend is to serve the request.
    package var answer: Answer?
    /// Nil where no proof was judged.
    package let verdict: Verdict?
    package let subject: Subject?
    package var advice: Advice
    package var retryAfter: Duration?
    /// These two are set when the request is verified.
    package var keyID = ""
    package var risk: Risk?
    /// The provider whose token held. It is empty for App Attest.
    package var provider = ""
    package var quotas: QuotaNotice?

    /// Serves or denies, as the verdict says.
    package init(_ verdict: Verdict, subject: Subject?) {
        self.verdict = verdict
        self.subject = subject
        answer = verdict.allow ? nil : .denial
        advice = verdict.advice
        retryAfter = verdict.retryAfter
    }

    /// For one of the app's own calls that has no proof.
    package init(_ answer: Answer, subject: Subject?, retryAfter: Duration? = nil) {
        self.answer = answer
        self.subject = subject
        self.retryAfter = retryAfter
        verdict = nil
        advice = retryAfter == nil ? .none : .retryLater
    }

    package var isDenied: Bool {
        answer.map { $0.status != 200 } ?? false
    }
}
