import AttestCrypto
import AttestNetworking
import AttestSimulator
import AttestSupport
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

private let hexChallenge = bytes("00112233445566778899aabbccddeeff")
private let decoded = bytes(fromHex: hexChallenge) ?? []

private func expectations(of device: SimulatedDevice) throws -> Inspection.Expectations {
    var expected = Inspection.Expectations()
    expected.appID = testAppID
    expected.environment = .development
    expected.roots = try testRoots()
    expected.keyID = device.publicKey.id
    expected.publicKey = device.publicKey
    expected.challenge = hexChallenge
    return expected
}

private let mistakes: [(HashingMistake?, [UInt8])] = [
    (.decodedFromBase64, sha256(Base64.decode(hexChallenge) ?? [])), (.decodedFromHex, sha256(decoded)),
    (.encodedAsBase64, sha256(bytes(Base64.encode(hexChallenge)))), (.hashedTwice, sha256(sha256(hexChallenge))),
    (.notHashed, hexChallenge), (.decodedAndNotHashed, decoded), (.extraNewline, sha256(hexChallenge, [0x0A])),
    (nil, sha256([])),
]

/// The rules that a file of the verifier calls. Each rule is a method whose name starts with "check".
private func rules(calledIn file: String) throws -> Set<String> {
    let repository = Files.folder(of: Files.folder(of: Files.folder(of: #filePath)))
    let source = try Files.readText("\(repository)/Sources/Verifier/AttestVerifier/\(file)")
    return Set(source.matches(of: /\.(check\w*)/).map { String($0.1) })
}

@Suite struct InspectionTests {
    /// The test below compares the two for each fault that the simulator has. This one notices a rule without a fault.
    @Test func itRunsEveryRuleThatTheVerifierDoes() throws {
        let verifiers = try rules(calledIn: "AppAttestVerifier.swift")
        #expect(verifiers.contains("checkNonce"))
        #expect(try rules(calledIn: "Inspection/InspectionSteps.swift") == verifiers)
    }
    @Test(arguments: [nil] + AttestationFault.allCases)
    func itsFirstFailureIsTheVerifiers(fault: AttestationFault?) throws {
        let device = makeDevice(.macOS27)
        let object = device.attest(hexChallenge, fault: fault)
        let expected = try expectations(of: device)
        let verifier = AppAttestVerifier(appID: testAppID, environment: .development, roots: expected.roots)
        let outcome = Result { () throws(Rejection) in
            try verifier.verify(
                Attestation(object), of: device.publicKey.id, over: ClientData(hexChallenge, containing: hexChallenge),
                at: expected.now)
        }
        let rejection = if case .failure(let rejection) = outcome { rejection } else { Rejection?.none }
        #expect(Inspection(of: object, expecting: expected).failures.first == rejection)
        #expect((rejection == nil) == (fault == nil))
    }

    @Test(arguments: mistakes)
    func aUsualMistakeIsNamedAndNotAccepted(mistake: HashingMistake?, hash: [UInt8]) throws {
        var device = makeDevice()
        for (object, reason) in [
            (device.attest(hash: hash), Rejection.Reason.nonceMismatch), (device.assert(hash: hash), .signatureInvalid),
        ] {
            let inspection = Inspection(of: object, expecting: try expectations(of: device))
            #expect(inspection.mistake == mistake && inspection.failures.first?.reason == reason)
        }
    }

    @Test func aNewlineOnTheBackendsSideIsNamedToo() throws {
        var device = makeDevice()
        var expected = try expectations(of: device)
        expected.clientData = hexChallenge + [0x0D, 0x0A]
        #expect(Inspection(of: device.assert(hexChallenge), expecting: expected).mistake == .missingNewline)
    }
}
