import AttestAPI
import AttestCrypto
import AttestGRPC
package import AttestModel
package import AttestSimulator
import AttestSupport
import AttestVerifier

/// A subject with a simulated device, and the requests that a backend would make for it.
package struct SimulatedUser: Sendable {
    private static let installationPrefix = "installation:"

    package let app: String
    package let subject: Subject
    package var device: SimulatedDevice

    /// A new installation, whose subject has the 36 bytes of a UUID.
    package init(app: String, device: SimulatedDevice) throws(Subject.Invalid) {
        self.app = app
        self.device = device
        subject = try Subject(Array("sim-\(hex(secureRandomBytes(16)))".utf8))
    }

    /// A user whom a gateway knows only by the installation.
    package init(_ installation: SimulatedInstallation) throws(Subject.Invalid) {
        app = installation.app
        device = installation.device
        subject = try Subject(Array((Self.installationPrefix + installation.identifier).utf8))
    }

    /// The reverse, for a user who was made from an installation.
    var installation: SimulatedInstallation {
        let identifier = String(decoding: subject.bytes.dropFirst(Self.installationPrefix.utf8.count), as: UTF8.self)
        return SimulatedInstallation(app: app, device: device, identifier: identifier)
    }

    func challenge(for purpose: ChallengePurpose, isReusable: Bool = false, on channel: GRPCChannel) async throws
        -> [UInt8]
    {
        let request = ChallengeRequest(app: app, subject: subject, purpose: purpose, isReusable: isReusable)
        let response = try await AppAttestRPC.challenge.call(request, on: channel)
        guard let challenge = response.challenge else {
            throw ToolFailure("the server refused a challenge: \(response.reason.name); see attestd rollout status")
        }
        return challenge.text
    }

    package func attestation(challenge: [UInt8]) -> AttestRequest {
        AttestRequest(proof(device.attest(challenge), challenge: challenge, over: .challengeText))
    }

    package mutating func assertion(challenge: [UInt8], amount: Int = 10, fault: AssertionFault? = nil) -> AssertRequest
    {
        let body = Self.body(challenge: challenge, amount: amount)
        let assertion = device.assert(body, fault: fault)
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
