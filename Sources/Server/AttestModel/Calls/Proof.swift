/// An attestation or an assertion, with what the backend says about it. The device's parts are not yet parsed.
package struct Proof: Equatable, Sendable {
    package enum SignedContent: Equatable, Sendable {
        case challengeText
        case clientData([UInt8])
        case clientDataHash([UInt8])
        /// The `attestd-v1` text of a request, which is built only when the proof is checked.
        case request(AppRequest)
    }

    package var app: String
    package var subject: Subject
    package var keyID: [UInt8]
    package var object: [UInt8]
    package var challenge: [UInt8]
    package var signedContent: SignedContent

    package init(
        app: String, subject: Subject, keyID: [UInt8], object: [UInt8], challenge: [UInt8], signedContent: SignedContent
    ) {
        self.app = app
        self.subject = subject
        self.keyID = keyID
        self.object = object
        self.challenge = challenge
        self.signedContent = signedContent
    }
}
