import AttestAPI
import AttestGRPC
package import AttestModel
import AttestNetworking
import AttestSupport
package import AttestVerifier
import FoundationEssentials

// What the commands for one subject or one key do.
extension ServerClient {
    /// An app's help screen shows its installation as a bare UUID, which may also be the name of an account.
    ///
    /// `assumesInstallation` decides if attestd knows neither. A caller who may not ask gets the name as it was typed.
    package func subject(meantBy typed: Subject, in app: String, assumesInstallation: Bool) throws -> Subject {
        guard let installation = Subject(installation: typed.bytes) else { return typed }
        func isKnown(_ subject: Subject) throws -> Bool {
            try !call(KeyRPC.explain, SubjectRequest(app: app, subject: subject)).isUnknown
        }
        do {
            if try isKnown(typed) { return typed }
            return try assumesInstallation || isKnown(installation) ? installation : typed
        } catch let status as Status where status.code == .permissionDenied {
            Console.error.write(
                "warning: taking \(typed.shown) for an account. For an installation, give \(installation.shown).")
            return typed
        }
    }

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
