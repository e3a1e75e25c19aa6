package struct LinkAccountRequest: Equatable, Sendable {
    package let app: String
    package let installation: Subject
    package let account: Subject

    package init(app: String, installation: Subject, account: Subject) {
        self.app = app
        self.installation = installation
        self.account = account
    }
}

package struct LinkAccountResponse: Equatable, Sendable {
    package let accountsOnInstallation: Int
    package let installationsOfAccount: Int
    package let isAccountBlocked: Bool

    package init(accountsOnInstallation: Int, installationsOfAccount: Int, isAccountBlocked: Bool) {
        self.accountsOnInstallation = accountsOnInstallation
        self.installationsOfAccount = installationsOfAccount
        self.isAccountBlocked = isAccountBlocked
    }
}

/// What one subject is linked to, newest first.
package struct SubjectLinks: Equatable, Sendable {
    package let accounts: [Subject]
    package let installations: [Subject]

    package init(accounts: [Subject] = [], installations: [Subject] = []) {
        self.accounts = accounts
        self.installations = installations
    }
}
