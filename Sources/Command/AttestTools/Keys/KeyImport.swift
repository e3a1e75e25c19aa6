import AttestAPI
import AttestModel
import AttestNetworking
import AttestSupport
import Glibc

/// Sends a file's keys to a server a batch at a time, and reports each bad row as it goes.
package final class KeyImport {
    /// The server stores links one at a time, and a call must end within its deadline.
    private static let maxLinksInBatch = 100

    private let client: ServerClient
    private let app: String
    private let isDryRun: Bool
    private let asJSON: Bool
    private let progress: Progress
    private var name = "standard input"
    private var batch: [(line: Int, key: PortableKey)] = []
    private var subjectBatch: [(line: Int, record: SubjectRecord)] = []
    /// They wait for the end of the file, so that nobody is enforced before their key is back.
    private var policies: [String: (line: Int, policy: PolicyLine)] = [:]
    private var importedPolicies: [ImportedPolicy] = []
    private var batchSize = 0
    private var linksInBatch = 0
    /// Problems wait until the server has answered for the lines between them, so that all come out in order.
    private var problems: [Int: String] = [:]
    private var importedCount = 0
    private var importedSubjectCount = 0
    private var importedAllowanceCount = 0
    private var failedCount = 0
    private var emptyCounters = 0

    package init(into app: String, through client: ServerClient, isDryRun: Bool, asJSON: Bool) {
        self.app = app
        self.client = client
        self.isDryRun = isDryRun
        self.asJSON = asJSON
        progress = Progress(isDryRun ? "Checking rows" : "Importing rows")
    }

    /// Without a path, it reads standard input. It throws at the end if any row failed.
    package func run(on path: String?, dateOrder: DateOrder?, columns: ColumnChoices) throws {
        name = path.map { escaped($0) } ?? name
        let file = try path.map { try OpenFile($0, flags: O_RDONLY) } ?? .standardInput
        defer { progress.clear() }
        var rows: (any KeyRows)?
        do {
            rows = try keyRows(in: LineReader(file.readSome), columns: columns)
        } catch let failure as ToolFailure {
            throw ToolFailure("\(name): \(failure)")
        }
        var shownRemarks = 0
        while let row = try rows?.next() {
            for remark in rows?.remarks.dropFirst(shownRemarks) ?? [] {
                progress.clear()
                Console.error.write("\(name): \(remark)")
                shownRemarks += 1
            }
            do throws(ToolFailure) {
                try add(row, dateOrder: dateOrder)
            } catch {
                problems[row.line] = error.description
            }
            progress.advance()
            let isFull =
                batch.count + subjectBatch.count + problems.count == ExportPage.maxKeys
                || batchSize >= ExportPage.maxBytes
            if isFull || linksInBatch >= Self.maxLinksInBatch { try send() }
        }
        try send()
        try restorePolicies()
        try summarize()
        // A dump that failed leaves such a file, and a script must not go on as if the keys had moved.
        guard progress.done > 0 else {
            throw ToolFailure(rows == nil ? "\(name) is empty" : "\(name) has a header, and no row below it")
        }
    }

    private func add(_ row: KeyRow, dateOrder: DateOrder?) throws(ToolFailure) {
        if let policy = row.policy {
            guard policies[policy.action] == nil else { throw ToolFailure("an earlier line has this policy too") }
            policies[policy.action] = (row.line, policy)
            return
        }
        if let record = row.subjectRecord {
            subjectBatch.append((row.line, record))
            batchSize += record.sizeBound
            linksInBatch += max(record.allowance == nil ? 1 : 0, record.installations.count)
            return
        }
        let cells = KeyCells(cells: try row.cells.get(), dateOrder: dateOrder)
        let key = try cells.key()
        if cells.lacksItsCounter { emptyCounters += 1 }
        batch.append((row.line, key))
        batchSize += key.sizeBound
    }

    private func sendKeys() throws {
        let request = ImportKeysRequest(app: app, keys: batch.map(\.key), isDryRun: isDryRun)
        let outcome = try client.callWithRetries(KeyRPC.importKeys, request)
        for (index, row) in batch.enumerated() { problems[row.line] = outcome.problems[index] }
        importedCount += outcome.importedCount
    }

    private func sendSubjects() throws {
        let request = ImportSubjectsRequest(app: app, records: subjectBatch.map(\.record), isDryRun: isDryRun)
        let outcome = try client.callWithRetries(KeyRPC.importSubjects, request)
        for (index, row) in subjectBatch.enumerated() { problems[row.line] = outcome.problems[index] }
        let allowances = subjectBatch.count { $0.record.allowance != nil && problems[$0.line] == nil }
        importedAllowanceCount += allowances
        importedSubjectCount += outcome.importedCount - allowances
    }

    /// The actions come first, since each can only soften the app's own policy.
    private func restorePolicies() throws {
        for (_, entry) in policies.sorted(by: { $0.key > $1.key }) {
            do {
                importedPolicies.append(try client.restore(entry.policy, in: app, isDryRun: isDryRun))
            } catch {
                problems[entry.line] = "the policy was not set: \(error)"
            }
        }
        try reportProblems()
    }

    private func send() throws {
        do {
            if !batch.isEmpty || subjectBatch.isEmpty { try sendKeys() }
            if !subjectBatch.isEmpty { try sendSubjects() }
        } catch  where importedCount + failedCount > 0 {
            throw ToolFailure("\(error)\nStopped after \(counted(importedCount, "key")). It is safe to run it again.")
        }
        batch = []
        subjectBatch = []
        batchSize = 0
        linksInBatch = 0
        try reportProblems()
    }

    private func reportProblems() throws {
        struct Problem: Encodable {
            let line: Int
            let problem: String
        }
        if !problems.isEmpty { progress.clear() }
        for (line, problem) in problems.sorted(by: <) {
            if asJSON {
                Console.output.write(try jsonLine(Problem(line: line, problem: problem)))
            } else {
                Console.error.write("\(name), line \(line): \(escaped(problem))")
            }
        }
        failedCount += problems.count
        problems = [:]
    }

    private func summarize() throws {
        struct Summary: Encodable {
            let app: String
            let imported: Int
            let subjects: Int?
            let allowances: Int?
            let policies: [ImportedPolicy]?
            let failed: Int
            let dryRun: Bool
        }
        progress.clear()
        if emptyCounters > 0 {
            Console.error.write("\(name): the counter is empty in \(counted(emptyCounters, "row")), and was taken as 0")
        }
        let subjects = importedSubjectCount == 0 ? nil : importedSubjectCount
        let allowances = importedAllowanceCount == 0 ? nil : importedAllowanceCount
        let summary = Summary(
            app: app, imported: importedCount, subjects: subjects, allowances: allowances,
            policies: importedPolicies.isEmpty ? nil : importedPolicies, failed: failedCount, dryRun: isDryRun)
        let ofKeys = "\(isDryRun ? "Would import" : "Imported") \(counted(importedCount, "key")) into \(escaped(app))"
        let ofSubjects = subjects.map { ", and the blocks, exemptions and links of \(counted($0, "subject"))" } ?? ""
        let ofAllowances = allowances.map { ", and \(counted($0, "allowance"))" } ?? ""
        let sentences =
            ["\(ofKeys)\(ofSubjects)\(ofAllowances)."] + importedPolicies.map { $0.sentence(isDryRun: isDryRun) }
        Console.output.write(asJSON ? try jsonLine(summary) : sentences.joined(separator: "\n"))
        guard failedCount == 0 else { throw ToolFailure("\(counted(failedCount, "row")) failed") }
    }
}
