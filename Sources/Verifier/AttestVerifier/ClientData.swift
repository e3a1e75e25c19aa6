import AttestCrypto
import AttestSupport

/// What the app asked the device to sign.
public struct ClientData: Sendable {
    let hash: [UInt8]
    private let missingChallenge: Rejection?

    /// The bytes whose SHA-256 the app gave to Apple's API. Verification fails unless they contain `challenge`.
    /// That the challenge is fresh and unused is for the caller to check.
    public init(_ bytes: some Collection<UInt8>, containing challenge: some Collection<UInt8>) {
        self.init(bytes: Array(bytes), challenge: Array(challenge))
    }

    /// The hash itself, for callers that check their challenge themselves. Compute it; never take the device's.
    /// An attestation takes a hash of any length, as Apple's samples need.
    public init(hash: some Collection<UInt8>) {
        self.hash = Array(hash)
        missingChallenge = nil
    }

    package init(bytes: [UInt8], challenge: [UInt8]) {
        hash = sha256(bytes)
        if bytes.offset(of: challenge) != nil {
            missingChallenge = nil
        } else {
            missingChallenge = Rejection(
                .challengeNotSigned, of: "client data",
                expected: "bytes that contain the challenge \(quoted(challenge))",
                seen: "\(bytes.count) bytes that do not")
        }
    }

    func checkChallenge() throws(Rejection) {
        if let missingChallenge { throw missingChallenge }
    }
}
