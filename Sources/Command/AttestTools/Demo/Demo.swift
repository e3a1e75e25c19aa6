import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestSupport

/// Takes one simulated device through the life of a key, and prints each verdict.
package func runDemo(on target: Target) throws {
    try target.drive { session in
        let channel = try await session.connect()
        var user = try session.makeUsers(1)[0]
        Console.output.write("A simulated iPhone and its backend, with attestd at \(session.address.endpoint)")

        let attestation = user.attestation(challenge: try await user.challenge(for: .attest, on: channel))
        let enrolment = try await AppAttestRPC.attest.call(attestation, on: channel)
        try show("1. The app enrols a new key", enrolment.verdict, expecting: .ok)

        let payment = user.assertion(challenge: try await user.challenge(for: .assert, on: channel), amount: 10)
        let accepted = try await AppAttestRPC.assert.call(payment, on: channel)
        try show("2. The app signs a payment of 10", accepted.verdict, expecting: .ok)

        let replayed = try await AppAttestRPC.assert.call(payment, on: channel)
        try show("3. An attacker sends that request again", replayed.verdict, expecting: .challengeUnknown)

        var altered = user.assertion(challenge: try await user.challenge(for: .assert, on: channel), amount: 10)
        altered.proof.signedContent = .clientData(SimulatedUser.body(challenge: altered.proof.challenge, amount: 9999))
        let tampered = try await AppAttestRPC.assert.call(altered, on: channel)
        try show("4. An attacker changes the next payment to 9999", tampered.verdict, expecting: .signatureInvalid)

        let installation = SimulatedInstallation(app: session.app, device: try session.makeUsers(1)[0].device)
        var gateway = GatewayDemo(app: installation, channel: channel)
        guard await gateway.isPossible() else {
            Console.output.write(
                "\nA gateway's view needs the actions feed and pay, as serve --dev has them.")
            return
        }
        Console.output.write(
            "\nAnother iPhone, behind a gateway. Nobody is signed in, and the backend has no code for this.")
        try await gateway.run()
    }
}

private func show(_ step: String, _ verdict: Verdict, expecting expected: Reason) throws(ToolFailure) {
    let action = verdict.reason.advice == .none ? "" : ", and the app is told \(verdict.reason.advice.name)"
    Console.output.write("\n\(step)\n   \(verdict.reason.name): \(verdict.allow ? "allowed" : "denied")\(action)")
    if !verdict.detail.isEmpty { Console.output.write("   \(escaped(verdict.detail))") }
    guard verdict.reason == expected else { throw ToolFailure("that verdict should have been \(expected.name)") }
}
