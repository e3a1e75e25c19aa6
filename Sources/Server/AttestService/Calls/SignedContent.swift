import AttestModel
import AttestStore
import AttestVerifier

extension Proof {
    /// Refuses the combinations that the contract forbids a caller.
    func checkSignedContent(challengeIsRequired: Bool) throws(CallFailure) {
        guard case .clientDataHash(let hash) = signedContent else { return }
        // With any other length, signed extensions could be passed off as part of the hash.
        guard hash.count == 32 else {
            throw .invalidArgument("client_data_hash must have 32 bytes, and has \(hash.count)")
        }
        guard !challengeIsRequired, challenge.isEmpty else {
            let cause = challengeIsRequired ? "app \"\(app)\" requires a challenge" : "this call has a challenge"
            throw .invalidArgument("\(cause), and client_data_hash cannot show that it was signed: send client_data")
        }
    }

    func checkHasChallenge(for purpose: ChallengePurpose, ifRequired isRequired: Bool) throws(Unverified) {
        if isRequired, challenge.isEmpty { throw .challengeUnknown(challenge, for: purpose) }
    }

    /// Hashes up to 4 MiB, so it is for a worker.
    func clientData() -> ClientData {
        switch signedContent {
        case .challengeText: ClientData(bytes: challenge, challenge: [])
        case .clientData(let bytes): ClientData(bytes: bytes, challenge: challenge)
        case .clientDataHash(let hash): ClientData(hash: hash)
        // The text has the challenge by construction, so there is nothing to search for.
        case .request(let request): ClientData(bytes: request.signedText(challenge: challenge), challenge: [])
        }
    }
}
