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
        }
        let progress = Progress(firstPage.isDryRun ? "Keys and receipts found" : "Keys and receipts deleted")
        defer { progress.clear() }
        var request = firstPage
        var keys = 0
        var receipts = 0
        repeat {
            let startedAt = Moment.now
            let page = try callWithRetries(KeyRPC.prune, request)
            keys += page.deletedKeys
            receipts += page.deletedReceipts
            progress.advance(by: page.deletedKeys + page.deletedReceipts)
            request.pageToken = page.nextToken
            usleep(UInt32(min(1, (Moment.now - startedAt).inSeconds * Self.pauseAfterPage) * 1e6))
        } while !request.pageToken.isEmpty
        progress.clear()
        let summary = Summary(app: request.app, deletedKeys: keys, deletedReceipts: receipts, dryRun: request.isDryRun)
        let what =
            "\(counted(keys, "key")), and \(counted(receipts, "receipt")) of other keys, from \(escaped(request.app))"
        let text = request.isDryRun ? "Would delete \(what). Add --yes to do that." : "Deleted \(what)."
        Console.output.write(asJSON ? try jsonLine(summary) : text)
    }
}
