import AttestCrypto
import AttestSupport
import AttestTestSupport
import Testing

@testable import AttestVerifier

/// The verifier reads a signature's DER itself, and must accept exactly what OpenSSL's usual verification does.
@Suite struct SignatureTests {
    private let key = SigningKey()
    private let digest = sha256(challenge)

    private func holds(_ der: [UInt8]) -> Bool {
        guard let signature = try? P256.Signature(der: der) else { return false }
        return P256.isSignature(signature, ofDigest: digest, by: key.point)
    }

    @Test func aDamagedSignatureIsJudgedAsOpenSSLJudgesIt() {
        let reference = BareVerifier(for: key)
        var random = SeededGenerator(seed: 16)
        // One number in 256 begins with a zero byte, and so is shorter.
        for _ in 0..<600 {
            let genuine = key.sign(challenge)
            #expect(holds(genuine))
            let damaged = random.damaged(genuine)
            #expect(holds(damaged) == reference.isSignature(damaged, ofDigest: digest))
        }
    }

    @Test func noOtherEncodingOfTheSameNumbersHolds() throws {
        // Only a signature with room to grow reaches the checks that come after the limit on its size.
        let signatures = (0..<200).lazy.map { _ in key.sign(challenge) }
        let genuine = try #require(signatures.first { $0.count == 71 && $0[3] == 33 })
        let r = Array(genuine[4..<37])
        let s = Array(genuine[39...])
        func sequence(_ content: [UInt8]) -> [UInt8] { [0x30, UInt8(content.count)] + content }
        func integer(_ digits: [UInt8]) -> [UInt8] { [2, UInt8(digits.count)] + digits }
        #expect(holds(sequence(integer(r) + integer(s))))
        let others = [
            "a negative number": sequence(integer(Array(r.dropFirst())) + integer(s)),
            "a spare zero": sequence(integer(r) + integer([0] + s)),
            "a long length": sequence(integer(r) + [2, 0x81, 32] + s),
            "a long tag": sequence(integer(r) + [0x1F] + integer(s)),
            "a long tag of the sequence": [0x3F, 0x10] + genuine.dropFirst(),
            "a byte after the end": genuine + [0],
            "zeros": sequence(integer([0]) + integer([0])),
            "empty numbers": sequence(integer([]) + integer([])),
        ]
        for (name, der) in others {
            #expect(!holds(der), "\(name)")
            #expect(!BareVerifier(for: key).isSignature(der, ofDigest: digest), "\(name)")
        }
    }
}
