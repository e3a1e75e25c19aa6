import AttestAPI
package import AttestModel
import AttestNetworking
import AttestSupport
import FoundationEssentials
import Glibc

extension ServerClient {
    /// After each page, pruning pauses for so many times as long as the page took, which leaves Redis to the assertions.
    private static let pauseAfterPage = 5.0

    package func prune(_ firstPage: PruneKeysRequest, asJSON: Bool) throws {
        struct Summary: Encodable {
            let app: String
            let deletedKeys: Int
            let deletedReceipts: Int
            let dryRun: Bool
            /// It is left out if the counts are exact.
            let mayHaveDeletedMore: Bool?
        }
        let progress = Progress(firstPage.isDryRun ? "Keys and receipts found" : "Keys and receipts deleted")
        defer { progress.clear() }
        var request = firstPage
        var keys = 0
        var receipts = 0
        var isCountExact = true
        repeat {
            let startedAt = Moment.now
            // A call that has failed may have deleted some keys, which its repetition does not find.
            let page = try callWithRetries(KeyRPC.prune, request) { isCountExact = firstPage.isDryRun }
            keys += page.deletedKeys
            receipts += page.deletedReceipts
            progress.advance(by: page.deletedKeys + page.deletedReceipts)
            request.pageToken = page.nextToken
            usleep(UInt32(min(1, (Moment.now - startedAt).inSeconds * Self.pauseAfterPage) * 1e6))
        } while !request.pageToken.isEmpty
        progress.clear()
        let summary = Summary(
            app: request.app, deletedKeys: keys, deletedReceipts: receipts, dryRun: request.isDryRun,
            mayHaveDeletedMore: isCountExact ? nil : true)
        let what =
            "\(counted(keys, "key")), and \(counted(receipts, "receipt")) of other keys, from \(escaped(request.app))"
        let deletion =
            isCountExact
            ? "Deleted \(what)."
            : "Deleted at least \(what). A step was cut short and repeated, and what it had deleted is not counted."
        let text = request.isDryRun ? "Would delete \(what). Add --yes to do that." : deletion
        Console.output.write(asJSON ? try jsonLine(summary) : text)
    }
}
