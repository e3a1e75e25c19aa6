import AttestCrypto
import AttestSupport
import AttestTestSupport
import FoundationEssentials
import Testing

@Suite struct Base64Tests {
    @Test func everySpellingDecodesToTheSameBytes() {
        var random = SeededGenerator(seed: 2)
        for _ in 0..<300 {
            let original = random.bytes(count: 0...70)
            let standard = Data(original).base64EncodedString()
            var url: [UInt8] = []
            Base64.appendForURL(original, to: &url)
            #expect(Base64.encode(original) == standard)
            #expect(url == bytes(standard.replacing("+", with: "-").replacing("/", with: "_").replacing("=", with: "")))
            for text in [bytes(standard), url, bytes(standard.map { "\($0)\r\n " }.joined())] {
                #expect(Base64.decode(text) == original)
            }
        }
    }

    @Test(arguments: ["A", "AAAAA", "AA=A", "=AAA", "AAAA=", "AA===", "AA\0A", "AA?A", "AAé"])
    func anythingElseIsRefused(text: String) {
        #expect(Base64.decode(bytes(text)) == nil)
    }

    @Test func pemSurvivesIndentationAndJoining() throws {
        let block = PEMBlock(label: "CERTIFICATE", der: Array(0...200))
        let mangled = "note\r\n" + block.text.replacing("\n", with: "\r\n  ").trimmed + block.text
        #expect(try PEMBlock.all(in: mangled) == [block, block])
        #expect(throws: PEMBlock.Damage.self) { try PEMBlock.all(in: String(block.text.dropLast(30))) }
    }
}

@Suite struct SignatureTests {
    @Test func sha256MatchesItsStandardVector() {
        #expect(
            hex(sha256(bytes("a"), bytes("bc"))) == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
    }

    @Test func aPreparedKeyGivesTheStandardVectorEachTime() {
        let key = HMACKey(bytes("Jefe"))
        for _ in 0..<2 {
            let code = key.code(of: bytes("what do ya want for nothing?"))
            #expect(hex(code) == "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843")
        }
    }

    @Test func aThreadsReusedKeyNeverAnswersForAnEarlierPoint() throws {
        let first = SigningKey()
        let second = SigningKey()
        let message = bytes("message")
        let signature = try #require(P256.Signature(raw: P256.rawSignature(fromDER: first.sign(message))))
        let digest = sha256(message)
        let offCurve = first.point.dropLast() + [first.point[64] ^ 1]
        for other in [second.point, Array(offCurve), [4] + [UInt8](repeating: 0, count: 64), [0], []] {
            #expect(P256.isSignature(signature, ofDigest: digest, by: first.point))
            #expect(!P256.isSignature(signature, ofDigest: digest, by: other))
        }
        let another = try #require(P256.Signature(raw: P256.rawSignature(fromDER: second.sign(message))))
        #expect(P256.isSignature(another, ofDigest: digest, by: second.point))
    }
}
