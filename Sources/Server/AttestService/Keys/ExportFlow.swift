import AttestModel
import AttestRedis
import AttestStore
import AttestSupport
import AttestVerifier

/// One `ExportKeys` call, which is one step of a scan.
struct ExportFlow {
    let request: ExportKeysRequest
    let app: App

    func run() async throws(CallFailure) -> ExportPage {
        let position = try scanPosition(in: request.pageToken, from: "ExportKeys")
        return try await scanOnePage(isTooLarge: Self.isTooLarge) { (effort) async throws(StoreUnavailable) in
            try await scanPage(at: position, effort: effort)
        }
    }

    private static func isTooLarge(_ page: ExportPage) -> Bool {
        page.keys.count > ExportPage.maxKeys || page.keys.map(\.sizeBound).reduce(0, +) > ExportPage.maxBytes
    }

    private func scanPage(at position: ScanPosition?, effort: Int)
        async throws(StoreUnavailable) -> ExportPage?
    {
        let keys = app.stores.keys
        guard case .found(let ids, let next) = try await keys.scan(from: position, effort: effort) else { return nil }
        let keyReads = ids.map { keys.find($0) }
        let receipts = request.omitsReceipts ? ids.map { _ in .success(nil) } : await keys.receipts.findEach(ids)
        var page = ExportPage(nextToken: next?.token ?? "")
        page.environment = app.settings.environment.rawValue
        for (position, id) in ids.enumerated() {
            let lookup = await keyReads[position].settled().outcome
            guard let key = try page.value(of: lookup, orNote: "key \(id) is left out") else { continue }
            guard key.risk?.metric ?? 0 >= request.minRisk else { continue }
            let receipt = try page.value(of: receipts[position], orNote: "key \(id) is exported without its receipt")
            page.keys.append(PortableKey(key, receipt: receipt ?? []))
        }
        return page
    }
}

extension ExportPage {
    /// One bad record must not keep all the others out of a backup, so it is noted and passed over. An outage throws.
    fileprivate mutating func value<Value>(
        of lookup: Result<Value?, StoreUnavailable>, orNote consequence: @autoclosure () -> String
    ) throws(StoreUnavailable) -> Value? {
        guard case .failure(let failure) = lookup, failure.isUnreadableRecord else { return try lookup.get() }
        unreadable.append("\(consequence()): \(failure)")
        return nil
    }
}
