package struct IssueTokenRequest: Equatable, Sendable {
    package let app: String
    package let subject: Subject
    package let provider: String

    package init(app: String, subject: Subject, provider: String) {
        self.app = app
        self.subject = subject
        self.provider = provider
    }
}

package struct IssueTokenResponse: Sendable {
    /// Nil if the subject is blocked.
    package let token: Token?

    package init(token: Token?) {
        self.token = token
    }
}
