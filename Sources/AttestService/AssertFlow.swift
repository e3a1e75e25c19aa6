import AttestNetworking
import AttestStore
import AttestVerifier
import FoundationEssentials

extension App {
    /// Read the key, verify on a worker, then spend the challenge and the counter in one round trip.
    func assert(_ request: AssertRequest, for call: CallLifetime) async throws(Unverified) -> AssertResponse {
        let proof = request.proof
        let keyID = try checking { () throws(Rejection) in try KeyID(base64: proof.keyID) }
        let lookup = await keys.find(keyID).result

        let verified = try await pool.run(proof.hasLargeContent ? .heavy : .light, for: call) {
            [rules] () throws(Unverified) in
            // Junk is malformed whatever Redis said, or whether it said anything.
            let assertion = try checking { () throws(Rejection) in try Assertion(bytes: proof.object) }
            guard let key = try lookup.known() else { throw .keyUnknown(keyID, in: rules.settings) }
            try key.checkUsable(as: keyID, by: proof.subject)
            try proof.checkHasChallenge(for: .assert, ifRequired: rules.settings.requiresAssertChallenge)
            return try checking { () throws(Rejection) in
                try rules.verifier.verifyAllButCounter(assertion, by: key.publicKey, over: proof.clientData())
            }
        }

        let window = rules.settings.counterWindow
        let spending = spendChallenge(of: proof, for: .assert)
        let advancing = keys.advanceCounter(
            of: keyID, heldBy: proof.subject, to: verified.counter, window: window, at: Date())
        // It rides along to save a round trip. If the proof fails after all, nobody learns it and it expires.
        let issuing = request.wantsNextChallenge ? issueChallenge(for: .assert, to: proof.subject) : nil

        // A refusal that is certain outranks an unknown outcome of the other write.
        let counter = await advancing.result
        let challenge = await spending?.result
        switch (counter, challenge) {
        case (.success(.keyRevoked), _): throw .keyRevoked(keyID)
        case (.success(.keyGone), _): throw .keyUnknown(keyID, in: rules.settings)
        case (_, .success(false)): throw .challengeUnknown(proof.challenge, for: .assert)
        case (.success(.replayed(let highest)), _):
            throw .counterReplayed(verified.counter, highest: highest, window: window)
        case (.failure(let outage), _), (_, .failure(let outage)): throw .outage(outage)
        case (.success(.accepted), .success(true)), (.success(.accepted), nil):
            let next = try? await issuing?.value
            return AssertResponse(verdict: .ok, counter: verified.counter, build: verified.build, nextChallenge: next)
        }
    }
}
