import AttestEncoding
import AttestRedis
import AttestStore

extension App {
    /// One step of a scan. A step cannot be resumed in its middle, so one that is too large is taken again, shorter.
    func exportPage(at token: String) async throws(CallFailure) -> ExportPage {
        let position = ScanPosition(token: token)
        guard token.isEmpty || position != nil else {
            throw .invalidArgument("page_token: expected one that ExportKeys returned, saw \(quoted(token))")
        }
        var effort = 1000
        while true {
            let page = try await usingRedis { () async throws(StoreUnavailable) in
                try await scanPage(at: position, effort: effort)
            }
            guard let page else {
                throw .aborted("Redis has restarted, failed over or moved slots; start the export again")
            }
            let fits =
                page.keys.count <= ExportPage.maxKeys && page.keys.map(\.sizeBound).reduce(0, +) <= ExportPage.maxBytes
            if fits || effort == 1 { return page }
            effort /= 2
        }
    }

    private func scanPage(at position: ScanPosition?, effort: Int) async throws(StoreUnavailable) -> ExportPage? {
        guard case .found(let ids, let next) = try await keys.scan(from: position, effort: effort) else { return nil }
        let (found, receipts) = (try await keys.find(ids), try await keys.receipts.find(ids))
        return ExportPage(
            keys: zip(found, receipts).compactMap { key, receipt in key.map { PortableKey($0, receipt: receipt ?? []) }
            }, nextToken: next?.token ?? "")
    }
}
