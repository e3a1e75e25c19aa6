package struct PruneKeysRequest: Equatable, Sendable {
    package let app: String
    package let idleFor: Duration?
    package let receiptsOlderThan: Duration?
    package let isDryRun: Bool
    package var pageToken = ""

    package init(app: String, idleFor: Duration?, receiptsOlderThan: Duration?, isDryRun: Bool) {
        self.app = app
        self.idleFor = idleFor
        self.receiptsOlderThan = receiptsOlderThan
        self.isDryRun = isDryRun
    }
}

package struct PrunedPage: Equatable, Sendable {
    package let deletedKeys: Int
    /// Those of keys that stay.
    package let deletedReceipts: Int
    /// Empty on the last page.
    package let nextToken: String

    package init(deletedKeys: Int, deletedReceipts: Int, nextToken: String) {
        self.deletedKeys = deletedKeys
        self.deletedReceipts = deletedReceipts
        self.nextToken = nextToken
    }
}
