import AttestAPI
import AttestModel
import AttestTestSupport
import Testing

@Suite struct SkimTests {
    private func skim(_ message: [UInt8], as dialect: CheckSkim.Dialect, inPiecesOf size: Int) throws -> CheckRequest {
        var skim = CheckSkim(of: dialect, subjectHeaders: [bytes("x-user"), bytes("x-other")])
        for start in stride(from: 0, to: message.count, by: size) {
            message[start...].prefix(size).withUnsafeBytes { skim.read($0) }
        }
        _ = try skim.app()
        return skim.request(subjectHeader: "x-user")
    }

    private func field(_ number: UInt8, _ parts: [UInt8]...) -> [UInt8] {
        let content = Array(parts.joined())
        // A varint may have more bytes than it needs.
        let length: [Int] = [content.count | 0x80, content.count >> 7 | 0x80, content.count >> 14]
        let tag: UInt8 = number << 3 | 2
        return [tag] + length.map { UInt8(truncatingIfNeeded: $0) } + content
    }

    private func entry(_ number: UInt8, _ key: String, _ value: String) -> [UInt8] {
        field(number, field(1, bytes(key)), field(2, bytes(value)))
    }

    @Test(arguments: [1, 7, 100_000]) func itKeepsWhatChoosesThePolicy(pieceSize: Int) throws {
        var headers = AppHeaders()
        headers.assertion = bytes("proof")
        headers.client = bytes("1.2")
        let http = AppRequest(
            method: bytes("POST"), path: bytes("/pay?a"), body: .whole(Array(repeating: 10, count: 70_000)))
        var request = CheckRequest(app: "shop", subject: try makeSubject(), action: "pay", http: http, headers: headers)
        let skimmed = try skim(request.encoded, as: .attestd, inPiecesOf: pieceSize)
        request.http.body = .unseen
        request.wasShed = true
        #expect(skimmed == request)
    }

    @Test(arguments: [1, 7, 100_000]) func itFindsEnvoysAppAfterALargeRequest(pieceSize: Int) throws {
        let size: [UInt8] = [9 << 3, 0xFF, 0x01]
        let http = field(
            2, field(2, bytes("PUT")), entry(3, "x-other", "mallory"), entry(3, "X-User", "ann"),
            entry(3, "cookie", String(repeating: "a", count: 5000)), entry(3, "app-attest-token", "t"),
            field(4, bytes("/feed")), size, field(12, Array(repeating: 10, count: 70_000)))
        let message = field(1, field(4, http), entry(10, "app", "shop"), entry(10, "action", "feed"))
        let skimmed = try skim(message, as: .envoy, inPiecesOf: pieceSize)
        #expect(skimmed.app == "shop" && skimmed.action == "feed" && skimmed.subject?.text == "ann")
        #expect(skimmed.http.path == bytes("/feed") && skimmed.headers.token == bytes("t") && skimmed.wasShed)
    }

    @Test(arguments: [("ann", "ann"), ("mallory,ann", nil), ("", nil)])
    func itFindsTheSubjectThatTheWholeRequestWouldHave(header: String, subject: String?) throws {
        let http = field(2, field(2, bytes("GET")), entry(3, "x-user", header), field(4, bytes("/feed")))
        let message = field(1, field(4, http), entry(10, "app", "shop"))
        let whole = try EnvoyRequest(decoding: message).check(subjectHeader: "x-user", providerHeaders: [])
        #expect(whole.subject?.text == subject)
        #expect(try skim(message, as: .envoy, inPiecesOf: 7).subject == whole.subject)
    }

    @Test(arguments: [("/", true), ("/?", false)]) func aPathThatIsCutShortIsMarked(start: String, isCut: Bool)
        throws
    {
        let http = AppRequest(
            method: bytes("GET"), path: bytes(start + String(repeating: "a", count: 2000)), body: .unseen)
        let request = CheckRequest(app: "shop", subject: nil, action: "feed", http: http, headers: AppHeaders())
        #expect(try skim(request.encoded, as: .attestd, inPiecesOf: 100).isPathCut == isCut)
    }

    @Test func aMessageThatEndsEarlyIsRefused() {
        #expect(throws: CallFailure.self) {
            try skim(field(1, field(4, [1, 2, 3])).dropLast(), as: .envoy, inPiecesOf: 3)
        }
    }
}
