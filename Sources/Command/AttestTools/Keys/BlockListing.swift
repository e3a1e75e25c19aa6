import AttestAPI
import AttestModel
import AttestNetworking
import AttestSupport
import FoundationEssentials

extension ServerClient {
    /// As JSON, each block is a line.
    package func listBlocks(of app: String, asJSON: Bool) throws {
        var rows: [[String]] = []
        var token = ""
        repeat {
            let page = try callWithRetries(KeyRPC.listBlocks, PageRequest(app: app, pageToken: token))
            for block in page.blocks {
                if asJSON { Console.output.write(try jsonLine(BlockJSON(block))) } else { rows.append(block.row) }
            }
            token = page.nextToken
        } while !token.isEmpty
        guard !asJSON else { return }
        Console.output.write(rows.isEmpty ? "No block is listed." : table([["SUBJECT", "SINCE", "BY", "WHY"]] + rows))
    }
}

extension Block {
    /// The note, or the account that the block comes from.
    var why: String {
        if let throughAccount { return "linked to \(throughAccount.name?.shown ?? "an erased account")" }
        let parts = [
            note.isEmpty ? nil : quoted(note, limit: 1024), coversInstallations ? "with its installations" : nil,
        ]
        return parts.compactMap { $0 }.joined(separator: ", ")
    }

    fileprivate var row: [String] {
        [subject?.shown ?? "(erased)", at?.rfc3339 ?? "", escaped(by), why]
    }
}
