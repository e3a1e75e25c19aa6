import AttestSupport

/// The decision about an HTTP request. Nothing in it that goes to the app holds the verdict's reason or detail.
package struct CheckResponse: Equatable, Sendable {
    package typealias Header = (name: String, value: String)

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

    private static let methodNotAllowed = 405

    /// Nil if the backend is to serve the request.
    package var answer: Answer?
    /// Nil where no proof was judged.
    package let verdict: Verdict?
    package let subject: Subject?
    package var action: ClientAction
    package var retryAfter: Duration?
    /// These two are set when the request is verified.
    package var keyID = ""
    package var risk: Risk?

    /// Serves or denies, as the verdict says.
    package init(_ verdict: Verdict, subject: Subject?) {
        self.verdict = verdict
        self.subject = subject
        answer = verdict.allow ? nil : .denial
        action = verdict.reason.clientAction
        retryAfter = verdict.retryAfter
    }

    /// For one of the app's own calls that has no proof.
    package init(_ answer: Answer, subject: Subject?, retryAfter: Duration? = nil) {
        self.answer = answer
        self.subject = subject
        self.retryAfter = retryAfter
        verdict = nil
        action = retryAfter == nil ? .none : .retryLater
    }

    package var isDenied: Bool {
        answer.map { $0.status != 200 } ?? false
    }

    /// What goes on the response to the app, whoever writes that.
    package var headersForApp: [Header] {
        var headers: [Header] = [("App-Attest-Result", result)]
        if action != .none { headers.append(("App-Attest-Action", action.name)) }
        guard let answer else { return headers }
        if let retryAfter, action == .retryLater {
            headers.append(("Retry-After", "\(max(1, Int(retryAfter.inSeconds.rounded(.up))))"))
        }
        if answer.status == Self.methodNotAllowed { headers.append(("Allow", "POST")) }
        return headers + [("Cache-Control", "no-store"), ("Content-Type", "application/json")]
    }

    /// What a gateway tells the backend. All five are always there, so that they overwrite any that a device sent.
    package func headersForBackend(reasonName: (Reason) -> String) -> [Header] {
        let subjectText = percentEncoded(subject?.bytes ?? []) { byte in
            switch Unicode.Scalar(byte) {
            case "0"..."9", "A"..."Z", "a"..."z", ":", "-", ".", "_", "~": true
            default: false
            }
        }
        return [
            ("Attestd-Verified", verdict?.isVerified == true ? "true" : "false"),
            ("Attestd-Reason", verdict.map { reasonName($0.reason) } ?? ""), ("Attestd-Subject", subjectText),
            ("Attestd-Key-Id", keyID), ("Attestd-Risk", risk.map { "\($0.metric)" } ?? ""),
        ]
    }

    private var result: String {
        if isDenied { return "denied" }
        return verdict?.isVerified == true ? "verified" : "allowed"
    }
}
