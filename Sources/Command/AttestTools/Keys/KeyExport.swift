import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestSupport

/// Writes an app's backup as JSON Lines. A file appears only once it is whole. Without one, it goes to standard output.
package final class KeyExport {
    private let client: ServerClient
    private let app: String
    private let path: String?
    private let file: DraftFile?
    private let progress = Progress("Exporting")
    private var unreadable = 0
    private var allowances = 0

    package init(of app: String, through client: ServerClient, to path: String?) throws {
        self.app = app
        self.client = client
        self.path = path
        file = try path.map(DraftFile.init)
    }

    /// With `isWhole`, the blocks, exemptions, links, allowances and policies follow the keys.
    package func run(isWhole: Bool, asJSON: Bool) throws {
        defer { progress.clear() }
        // They are read first, so that a caller who may not read them does not wait for all the keys to learn that.
        let policies = isWhole ? try readPolicies() : []
        let keyCount = try writePages(of: keys)
        let subjectCount = isWhole ? try writePages(of: subjects) - allowances : nil
        try write(policies.map { try jsonLine($0) + "\n" }.joined())
        try file?.commit()
        progress.clear()
        let summary = try summary(keys: keyCount, subjects: subjectCount, policies: policies.count, asJSON: asJSON)
        (file == nil ? Console.error : Console.output).write(summary)
        guard unreadable == 0 else { throw ToolFailure("\(counted(unreadable, "record")) could not be read") }
    }

    private func readPolicies() throws -> [PolicyLine] {
        let applied: AppliedPolicy
        do {
            applied = try client.callWithRetries(RolloutRPC.getPolicy, GetPolicyRequest(app: app))
        } catch let status as Status where status.code == .permissionDenied {
            throw ToolFailure("\(status)\nA backup needs GetPolicy and ExportSubjects too. --keys-only needs neither.")
        }
        // Version 0 is a policy that a server in emergency_shadow has not read.
        guard ([applied.policy] + applied.actions.map(\.policy)).allSatisfy({ $0.version > 0 }) else {
            throw ToolFailure("the server has not yet read every policy from Redis, so the backup would lack some")
        }
        return PolicyLine.lines(of: applied)
    }

    private typealias Page = (lines: [String], unreadable: [String], nextToken: String)

    private func keys(at token: String) throws -> Page {
        let page = try client.callWithRetries(KeyRPC.exportKeys, ExportKeysRequest(app: app, pageToken: token))
        let lines = try page.keys.map {
            try jsonLine(KeyJSON($0, format: KeyJSON.exportFormat, environment: page.environment))
        }
        return (lines, page.unreadable, page.nextToken)
    }

    private func subjects(at token: String) throws -> Page {
        let page = try client.callWithRetries(KeyRPC.exportSubjects, PageRequest(app: app, pageToken: token))
        allowances += page.records.count { $0.allowance != nil }
        return (try page.records.map { try jsonLine(SubjectRecordJSON($0)) }, page.unreadable, page.nextToken)
    }

    /// Returns the number of lines.
    private func writePages(of read: (_ token: String) throws -> Page) throws -> Int {
        var token = ""
        var count = 0
        repeat {
            let page = try read(token)
            try write(page.lines.map { $0 + "\n" }.joined())
            for problem in page.unreadable {
                progress.clear()
                Console.error.write("warning: \(escaped(problem))")
            }
            unreadable += page.unreadable.count
            count += page.lines.count
            progress.advance(by: page.lines.count)
            token = page.nextToken
        } while !token.isEmpty
        return count
    }

    private func write(_ text: String) throws {
        if let file {
            try file.append(text)
        } else if !Console.output.write(text, terminator: "") {
            throw SystemFailure(toDo: "write the export")
        }
    }

    private func summary(keys: Int, subjects: Int?, policies: Int, asJSON: Bool) throws -> String {
        struct Summary: Encodable {
            let app: String
            let exported: Int
            let subjects: Int?
            let allowances: Int?
            let policies: Int
            let unreadable: Int
        }
        if asJSON {
            return try jsonLine(
                Summary(
                    app: app, exported: keys, subjects: subjects, allowances: allowances == 0 ? nil : allowances,
                    policies: policies, unreadable: unreadable))
        }
        let ofKeys = "Exported \(counted(keys, "key")) of \(escaped(app))\(path.map { " to \(escaped($0))" } ?? "")"
        guard let subjects else { return "\(ofKeys), without blocks, exemptions, links or policies." }
        let ofPolicies = policies == 1 ? "1 updated policy" : "\(policies) updated policies"
        let ofSubjects = "the blocks, exemptions and links of \(counted(subjects, "subject"))"
        let ofAllowances = allowances == 0 ? "" : ", \(counted(allowances, "allowance"))"
        return "\(ofKeys), with \(ofSubjects)\(ofAllowances), and \(ofPolicies)."
    }
}
