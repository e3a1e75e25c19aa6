package import FoundationEssentials

package struct BlockSubjectRequest: Equatable, Sendable {
    package let app: String
    package let subject: Subject
    package let lifts: Bool
    package let note: String
    package let withInstallations: Bool

    package init(app: String, subject: Subject, lifts: Bool, note: String, withInstallations: Bool = true) {
        self.app = app
        self.subject = subject
        self.lifts = lifts
        self.note = note
        self.withInstallations = withInstallations
    }
}

package struct BlockSubjectResponse: Sendable {
    /// The account's, whether or not the block covers them.
    package var installations: [Subject] = []
    package var coversInstallations = false
    package var wasSubjectUnknown = false

    package init() {}
}

/// Asks for one page of something that an app has.
package struct PageRequest: Equatable, Sendable {
    package let app: String
    package let pageToken: String

    package init(app: String, pageToken: String) {
        self.app = app
        self.pageToken = pageToken
    }
}

package struct BlockPage: Equatable, Sendable {
    /// Newest first.
    package let blocks: [Block]
    /// Empty on the last page.
    package let nextToken: String

    package init(blocks: [Block], nextToken: String) {
        self.blocks = blocks
        self.nextToken = nextToken
    }
}

package struct ExemptSubjectRequest: Equatable, Sendable {
    package static let longestDuration = Duration.seconds(365 * 86400)

    package let app: String
    package let subject: Subject
    /// Zero ends the exemption.
    package let duration: Duration
    package let note: String

    package init(app: String, subject: Subject, duration: Duration, note: String) {
        self.app = app
        self.subject = subject
        self.duration = duration
        self.note = note
    }
}

package struct ExemptSubjectResponse: Equatable, Sendable {
    package let exemptUntil: Date?
    /// The account's, which the exemption does not cover.
    package let installations: [Subject]

    package init(exemptUntil: Date?, installations: [Subject]) {
        self.exemptUntil = exemptUntil
        self.installations = installations
    }
}
