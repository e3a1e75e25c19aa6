import AttestNetworking
import AttestSupport
import AttestVerifier
import FoundationEssentials
import Testing

private let folder = ProcessInfo.processInfo.environment["ATTESTD_CAPTURES"]
private let names =
    folder.flatMap { try? FileManager.default.contentsOfDirectory(atPath: $0) }?.filter { $0.hasSuffix(".json") } ?? []

/// Objects from real devices and from Apple's guide, under Apple's own roots.
@Suite(.enabled(if: folder != nil, "ATTESTD_CAPTURES does not name a folder of captures"))
struct CaptureTests {
    @Test func applesTwoSamplesAreAmongThem() {
        #expect(Set(names).isSuperset(of: ["apple-guide-2024.json", "apple-guide-2026.json"]))
    }

    @Test(arguments: names.sorted())
    func everyObjectGivesItsExpectedValues(name: String) throws {
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        let capture = try decoder.decode(Capture.self, from: Data(Files.read("\(folder ?? "")/\(name)")))
        let verifier = AppAttestVerifier(
            appID: capture.appId, environment: try #require(AppEnvironment(rawValue: capture.environment)))

        let part = capture.attestation
        let key = try verifier.verify(
            Attestation(part.object), of: KeyID(base64: capture.keyId), over: ClientData(hash: part.clientDataHash),
            at: date(capture.verifyAt))
        #expect(key.publicKey.point == Array(capture.publicKey) && key.build == part.build)
        #expect(try key.receipt.createdAt == date(#require(part.receipt).createdAt))

        for part in capture.assertions ?? [] {
            let verified = try verifier.verify(
                Assertion(part.object), by: key.publicKey, over: ClientData(hash: part.clientDataHash), after: 0)
            #expect(verified.counter == part.counter && verified.build == part.build)
        }
        for part in capture.receipts ?? [] {
            let receipt = try verifier.verify(Receipt(part.object), of: key.publicKey, at: date(part.verifyAt))
            #expect(try receipt.riskMetric == part.riskMetric && receipt.notBefore == date(part.notBefore))
        }
    }

    private func date(_ text: String) throws -> Date {
        try #require(Date(rfc3339: text.utf8))
    }
}

private struct Capture: Decodable {
    struct Proof: Decodable {
        struct Extensions: Decodable {
            let appleValidationCategory01: UInt32?
            let appleBundleVersion01: String?
            let appleCdHashHash01: Data?
        }

        struct FirstReceipt: Decodable {
            let createdAt: String
        }

        let object: Data
        let clientDataHash: Data
        let counter: UInt32?
        let extensions: Extensions?
        let receipt: FirstReceipt?

        var build: Build? {
            extensions.map {
                Build(
                    category: $0.appleValidationCategory01.map(Build.Category.init),
                    bundleVersion: $0.appleBundleVersion01, codeHash: $0.appleCdHashHash01.map(Array.init))
            }
        }
    }

    struct RefreshedReceipt: Decodable {
        let object: Data
        let verifyAt: String
        let notBefore: String
        let riskMetric: UInt32
    }

    let appId: String
    let environment: String
    let verifyAt: String
    let keyId: String
    let publicKey: Data
    let attestation: Proof
    let assertions: [Proof]?
    let receipts: [RefreshedReceipt]?
}
