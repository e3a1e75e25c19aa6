import AttestAPI
package import AttestModel
import AttestNetworking
import AttestSupport
package import AttestVerifier
import FoundationEssentials

// What the commands for one subject or one key do.
extension ServerClient {
    package func explain(_ subject: Subject, in app: String, asJSON: Bool) throws {
        let report = SubjectReport(
            app: app, subject: subject, facts: try call(KeyRPC.explain, SubjectRequest(app: app, subject: subject)))
        Console.output.write(asJSON ? try report.json : report.text(at: Date()))
    }

    package func revoke(_ id: KeyID, in app: String, note: String, asJSON: Bool) throws {
        let key = try call(KeyRPC.revoke, RevokeKeyRequest(app: app, keyID: id, note: note)).key
        Console.output.write(
            asJSON
                ? try jsonLine(KeyJSON(PortableKey(key)))
                : "Revoked key \(id) of \(quoted(key.subject.bytes, limit: 256)). Its device can still enrol another.")
    }
}
