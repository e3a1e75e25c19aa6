import AttestCrypto
import AttestModel
import AttestNetworking
import AttestRedis
import AttestStore
import AttestSupport
import FoundationEssentials

/// The `ExportSubjects` and `ImportSubjects` calls, which carry blocks, exemptions, links and allowances.
struct SubjectBackupFlow {
    /// The pages of allowances come last. Their tokens have this, and then the last tag that was given.
    private static let startOfAllowances = "allowances-"

    let app: App

    func export(_ request: PageRequest) async throws(CallFailure) -> SubjectPage {
        if request.pageToken.hasPrefix(Self.startOfAllowances) { return try await allowances(at: request.pageToken) }
        let position = try scanPosition(in: request.pageToken, from: "ExportSubjects")
        return try await scanOnePage(isTooLarge: Self.isTooLarge) { (effort) async throws(StoreUnavailable) in
            try await scanPage(at: position, effort: effort)
        }
    }

    func restore(_ request: ImportSubjectsRequest) async throws(StoreUnavailable) -> ImportOutcome {
        var outcome = ImportOutcome()
        var allowances: [StoreOperation<Void>] = []
        for (position, record) in request.records.enumerated() {
            if let problem = problem(in: record) {
                outcome.problems[position] = problem
                continue
            }
            outcome.importedCount += 1
            guard !request.isDryRun else { continue }
            try await restore(record)
            if let allowance = record.allowance {
                allowances += app.stores.quotas.restore(allowance, of: record.tag, in: app.settings.quotas)
            }
        }
        try await values(of: allowances)
        return outcome
    }

    private func allowances(at token: String) async throws(CallFailure) -> SubjectPage {
        let position = Array(token.utf8.dropFirst(Self.startOfAllowances.count))
        let last = Base64.decode(position).flatMap { SubjectTag(bytes: $0) }
        guard position.isEmpty || last != nil else {
            throw .invalidArgument("page_token: expected one that ExportSubjects returned, saw \(quoted(token))")
        }
        let records = try await usingRedis { () async throws(StoreUnavailable) in
            try await app.stores.quotas.page(of: app.settings.quotas, after: last)
        }
        var page = SubjectPage(
            nextToken: records.last.map { Self.startOfAllowances + Base64.encode($0.tag.bytes) } ?? "")
        page.records = records
        return page
    }

    private static func isTooLarge(_ page: SubjectPage) -> Bool {
        page.records.map(\.sizeBound).reduce(0, +) > ExportPage.maxBytes
    }

    private func scanPage(at position: ScanPosition?, effort: Int) async throws(StoreUnavailable) -> SubjectPage? {
        guard case .found(let tags, let next) = try await app.stores.keys.scanSubjects(from: position, effort: effort)
        else { return nil }
        var page = SubjectPage(nextToken: next?.token ?? (app.settings.quotas.isEmpty ? "" : Self.startOfAllowances))
        for tag in Set(tags) {
            do {
                let record = try await record(of: tag)
                if record != SubjectRecord(tag: tag) { page.records.append(record) }
            } catch {
                guard error.isUnreadableRecord else { throw error }
                page.unreadable.append("the subject with the hash \(hex(tag.bytes)) is left out: \(error)")
            }
        }
        return page
    }

    private func record(of tag: SubjectTag) async throws(StoreUnavailable) -> SubjectRecord {
        let blocks = app.stores.blocks.blocks(of: tag)
        let exemption = app.stores.exemptions.end(for: tag)
        let account = try await app.stores.links.account(tagged: tag)
        var record = SubjectRecord(tag: tag)
        record.blocks = try await blocks.value
        record.exemptUntil = try await exemption.value
        record.account = account?.name
        record.installations = account?.installations ?? []
        return record
    }

    private func problem(in record: SubjectRecord) -> String? {
        let names = record.blocks.map(\.subject) + [record.account]
        if let stranger = names.compactMap({ $0 }).first(where: { $0.tag != record.tag }) {
            return "subject_hash is not the hash of \(quoted(stranger.bytes))"
        }
        if record.account == nil, !record.installations.isEmpty { return "installations need an account" }
        if record.blocks.contains(where: { $0.note.utf8.count > AuditLog.maxNoteBytes }) {
            return "a note may have at most \(AuditLog.maxNoteBytes) bytes"
        }
        if let allowance = record.allowance, let problem = app.settings.problem(with: allowance, of: record.tag) {
            return problem
        }
        let latestEnd = app.lane.clock.now + ExemptSubjectRequest.longestDuration.inSeconds
        return record.exemptUntil ?? latestEnd > latestEnd ? "exempt_until is more than 365 days away" : nil
    }

    private func restore(_ record: SubjectRecord) async throws(StoreUnavailable) {
        if !record.blocks.isEmpty {
            let accounts = record.blocks.compactMap(\.throughAccount?.tag)
            try await BlockFlow(app: app).change(record.tag, through: accounts) { $0.restore(record.blocks) }
        }
        if let end = record.exemptUntil,
            try await app.stores.exemptions.end(for: record.tag).value ?? .distantPast < end
        {
            try await app.stores.exemptions.setEnd(end, for: record.tag).value
        }
        guard let account = record.account ?? record.blocks.own?.subject else { return }
        for installation in record.installations.prefix(LinkStore.maxLinks).reversed() {
            _ = try await app.stores.links.link(account, to: installation)
        }
        // The block or the link may be the one that was here before.
        let installations = try await app.stores.links.links(of: account).installations
        _ = try await BlockFlow(app: app).extendBlock(of: account, to: installations)
    }
}
