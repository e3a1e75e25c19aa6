package import FoundationEssentials

/// What is stored about one subject besides its keys and failures, as it travels in an export or an import.
package struct SubjectRecord: Equatable, Sendable {
    package let tag: SubjectTag
    package var blocks: [Block] = []
    package var exemptUntil: Date?
    /// The subject, if it is an account with links.
    package var account: Subject?
    /// Newest first.
    package var installations: [Subject] = []
    package var allowance: Allowance?

    package init(tag: SubjectTag) {
        self.tag = tag
    }

    /// No less than it takes in a message.
    package var sizeBound: Int {
        let roomForASubject = 264
        let ofBlocks = blocks.map { 2 * roomForASubject + $0.by.utf8.count + $0.note.utf8.count + 64 }.reduce(0, +)
        let ofLinks = installations.map { $0.bytes.count + 8 }.reduce(account?.bytes.count ?? 0, +)
        return ofBlocks + ofLinks + (allowance?.sizeBound ?? 0) + 64
    }
}

package struct SubjectPage: Equatable, Sendable {
    package var records: [SubjectRecord] = []
    /// Empty on the last page.
    package let nextToken: String
    /// A sentence for each stored record that was left out because it cannot be read.
    package var unreadable: [String] = []

    package init(nextToken: String) {
        self.nextToken = nextToken
    }
}

package struct ImportSubjectsRequest: Equatable, Sendable {
    package let app: String
    package let records: [SubjectRecord]
    package let isDryRun: Bool

    package init(app: String, records: [SubjectRecord], isDryRun: Bool) {
        self.app = app
        self.records = records
        self.isDryRun = isDryRun
    }
}
