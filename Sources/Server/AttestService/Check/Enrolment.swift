import AttestJSON
import AttestNetworking

/// The JSON with which an app enrols a key. Its values are not yet checked.
struct Enrolment: Equatable, Sendable {
    /// The largest attestation as base64, with room for a JSON writer that escapes slashes.
    static let maxSize = 64 * 1024

    let keyID: [UInt8]
    let attestation: [UInt8]
    let challenge: [UInt8]

    init?(json: [UInt8]) {
        let text = json.starts(with: Files.utf8Mark) ? json.dropFirst(Files.utf8Mark.count) : json[...]
        guard json.count <= Self.maxSize, let object = try? JSONValue(parsing: Array(text)),
            let keyID = object.string("key_id"),
            let attestation = object.string("attestation"), let challenge = object.string("challenge")
        else { return nil }
        self.keyID = keyID
        self.attestation = attestation
        self.challenge = challenge
    }
}
