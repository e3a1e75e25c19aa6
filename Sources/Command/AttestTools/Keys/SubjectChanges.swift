import AttestAPI
package import AttestModel
import AttestNetworking
import AttestSupport
import FoundationEssentials

// The commands that block, exempt and erase. Each says how far it has reached, since keys usually belong to an account's
// installations and not to the account.
extension ServerClient {
    package func block(_ request: BlockSubjectRequest, asJSON: Bool) throws {
        struct Summary: Encodable {
            let blocked: Bool
            let installations: [String]
            let coversInstallations: Bool
            let subjectWasUnknown: Bool
        }
        let response = try call(KeyRPC.block, request)
        let subject = request.subject.shown
        if response.wasSubjectUnknown {
            Console.error.write("warning: attestd has no key, link or failure of \(subject). Check its spelling.")
        }
        let summary = Summary(
            blocked: !request.lifts, installations: response.installations.map(\.text),
            coversInstallations: response.coversInstallations, subjectWasUnknown: response.wasSubjectUnknown)
        let text = request.lifts ? "\(subject) is not blocked." : Self.describe(response, of: subject)
        Console.output.write(asJSON ? try jsonLine(summary) : text)
    }

    package func exempt(_ request: ExemptSubjectRequest, asJSON: Bool) throws {
        struct Summary: Encodable {
            let exempt: Bool
            let exemptUntil: String?
        }
        let response = try call(KeyRPC.exempt, request)
        let end = response.exemptUntil?.rfc3339
        let state = end.map { "is served without a proof until \($0)" } ?? "is not exempt"
        let text =
            "\(request.subject.shown) \(state)."
            + Self.list(response.installations, under: "That holds for its installations too:")
        Console.output.write(asJSON ? try jsonLine(Summary(exempt: end != nil, exemptUntil: end)) : text)
    }

    package func delete(_ request: DeleteSubjectRequest, asJSON: Bool) throws {
        struct Summary: Encodable {
            let deletedKeys: Int
            let keptInstallations: [String]
            let erasedInstallations: [String]
        }
        let response = try call(KeyRPC.delete, request)
        let summary = Summary(
            deletedKeys: response.deletedKeys, keptInstallations: response.keptInstallations.map(\.text),
            erasedInstallations: response.erasedInstallations.map(\.text))
        let whyKept =
            request.withInstallations
            ? "These installations keep their data, because other accounts use them:"
            : "These installations keep their data, and are no longer linked to it:"
        let text =
            "Erased \(request.subject.shown) from \(escaped(request.app)): \(counted(response.deletedKeys, "key")), "
            + "and any receipts, links and failures."
            + Self.list(response.erasedInstallations, under: "That includes these installations:")
            + Self.list(response.keptInstallations, under: whyKept)
        Console.output.write(asJSON ? try jsonLine(summary) : text)
    }

    private static func describe(_ response: BlockSubjectResponse, of subject: String) -> String {
        if response.coversInstallations {
            guard !response.installations.isEmpty else {
                return "Blocked \(subject), and any installation on which it signs in later."
            }
            let count = counted(response.installations.count, "installation")
            return "Blocked \(subject), its \(count), and any on which it signs in later."
        }
        let warning = "These installations of it are NOT blocked:"
        return "Blocked \(subject)." + list(response.installations, under: warning)
    }

    private static func list(_ subjects: [Subject], under title: String) -> String {
        subjects.isEmpty ? "" : "\n\(title)\n" + table(subjects.map { [escaped($0.text)] })
    }
}

extension Subject {
    /// In quotes, and safe for a terminal.
    var shown: String {
        quoted(bytes, limit: 256)
    }
}
