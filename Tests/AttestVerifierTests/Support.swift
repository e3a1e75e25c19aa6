import AttestSimulator
import AttestTestSupport
import AttestVerifier
import FoundationEssentials

let challenge = bytes("a-challenge")

func makeVerifier(builds: BuildRules = BuildRules()) throws -> AppAttestVerifier {
    AppAttestVerifier(appID: testAppID, environment: .development, builds: builds, roots: try testRoots())
}

extension AppAttestVerifier {
    @discardableResult
    func verify(attestation: [UInt8], by device: SimulatedDevice, at now: Date = Date()) throws(Rejection)
        -> AttestedKey
    {
        try verify(
            Attestation(attestation), of: device.publicKey.id, over: ClientData(challenge, containing: challenge),
            at: now)
    }

    @discardableResult
    func verify(assertion: [UInt8], by device: SimulatedDevice, after last: UInt32 = 0) throws(Rejection)
        -> VerifiedAssertion
    {
        try verify(
            Assertion(assertion), by: device.publicKey, over: ClientData(challenge, containing: challenge), after: last)
    }
}

func rejection<Value>(of body: () throws -> Value) -> Rejection? {
    do {
        _ = try body()
        return nil
    } catch {
        return error as? Rejection
    }
}
