package struct DeleteSubjectRequest: Equatable, Sendable {
    package let app: String
    package let subject: Subject
    package let withInstallations: Bool

    package init(app: String, subject: Subject, withInstallations: Bool = true) {
        self.app = app
        self.subject = subject
        self.withInstallations = withInstallations
    }
}

package struct DeleteSubjectResponse: Equatable, Sendable {
    package var deletedKeys = 0
    package var keptInstallations: [Subject] = []
    package var erasedInstallations: [Subject] = []

    package init() {}
}
