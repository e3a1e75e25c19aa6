import AttestAPI
import AttestModel
import AttestNetworking
import AttestSupport
import AttestVerifier
import FoundationEssentials

extension ServerClient {
    /// A table is held in memory to be sorted, so it has the riskiest keys only.
    private static let maxListedKeys = 1000

    /// As JSON, every key gets a line as it is page.keys.
    package func listKeys(of app: String, minRisk: UInt32, asJSON: Bool) throws {
        let progress = Progress("Keys page.keys")
        defer { progress.clear() }
        var riskiest: [PortableKey] = []
        var token = ""
        repeat {
            var request = ExportKeysRequest(app: app, pageToken: token)
            request.omitsReceipts = true
            request.minRisk = minRisk
            let page = try callWithRetries(KeyRPC.exportKeys, request)
            if asJSON {
                for key in page.keys { Console.output.write(try jsonLine(KeyJSON(key))) }
            } else {
                let sorted = (riskiest + page.keys).sorted { $0.risk?.metric ?? 0 > $1.risk?.metric ?? 0 }
                riskiest = Array(sorted.prefix(Self.maxListedKeys))
            }
            progress.advance(by: page.keys.count)
            token = page.nextToken
        } while !token.isEmpty
        progress.clear()
        guard !asJSON else { return }
        let rows = riskiest.map { key in
            [
                escaped(String(decoding: key.subject, as: UTF8.self)), String(decoding: key.keyID, as: UTF8.self),
                key.isRevoked ? "revoked" : "active", key.lastUsedAt?.rfc3339 ?? "never",
                key.risk.map { "\($0.metric)" } ?? "-",
            ]
        }
        if !rows.isEmpty {
            Console.output.write(table([["SUBJECT", "KEY", "STATE", "LAST USED", "RISK"]] + rows, numericFrom: 4))
        }
        let omission = progress.done > rows.count ? ", of which these are the riskiest; --json gives all" : ""
        Console.output.write("\(counted(progress.done, "key"))\(omission).")
    }
}
