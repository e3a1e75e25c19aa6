import AttestAPI
import AttestGRPC
import AttestService
import AttestSimulator
import AttestStore
import AttestVerifier

/// A subject with a simulated device, and the requests that a backend would make for it.
struct SimulatedUser: Sendable {
    let app: String
    let subject: Subject
    var device: SimulatedDevice

    func challenge(for purpose: ChallengePurpose, on channel: GRPCChannel) async throws -> [UInt8] {
        let request = ChallengeRequest(app: app, subject: subject, purpose: purpose)
        let response = try await AppAttestRPC.challenge.call(request, on: channel)
        guard let challenge = response.challenge else {
            throw ToolFailure("the server refused a challenge: \(response.reason.name); see attestd rollout status")
        }
        return challenge.text
    }

    func attestation(challenge: [UInt8]) -> AttestRequest {
        AttestRequest(proof(device.attest(challenge), challenge: challenge, over: .challengeText))
    }

    mutating func assertion(challenge: [UInt8], amount: Int = 10) -> AssertRequest {
        let body = Self.body(challenge: challenge, amount: amount)
        let assertion = device.assert(body)
        return AssertRequest(proof(assertion, challenge: challenge, over: .clientData(body)))
    }

    static func body(challenge: [UInt8], amount: Int) -> [UInt8] {
        Array(#"{"action":"pay","amount":\#(amount),"challenge":""#.utf8) + challenge + #""}"#.utf8
    }

    private func proof(_ object: [UInt8], challenge: [UInt8], over content: Proof.SignedContent) -> Proof {
        Proof(
            app: app, subject: subject, keyID: Array(device.publicKey.id.description.utf8), object: object,
            challenge: challenge, signedContent: content)
    }
}
