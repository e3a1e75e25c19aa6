import AttestCrypto
import AttestHTTP
import AttestModel
import AttestNetworking
import AttestSimulator
import AttestSupport
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

@testable import AttestService

private let token = simulatedDeviceToken(of: "phone")

private func withClient(_ body: @escaping @Sendable (AppleClient, LoopbackApple) async throws -> Void) async throws {
    try await onLoop { loop in
        let apple = try LoopbackApple()
        try await body(AppleClient(apple.settings, over: HTTPClient(), on: loop), apple)
    }
}

private func failure(of call: () async throws -> Any?) async -> String {
    do {
        return "no failure: \(try await call() ?? "nil")"
    } catch AppleFailure.refused {
        return "refused"
    } catch {
        return "unavailable"
    }
}

@Suite struct AppleClientTests {
    @Test func bitsAreSetAndReadWithOneToken() async throws {
        try await withClient { client, apple throws in
            let call = CallLifetime()
            #expect(try await client.bits(of: token, for: call) == DeviceBits())
            #expect(try await client.set(DeviceBits(bit1: true), of: token, for: call))
            let month = Month(String(Date().rfc3339.prefix(7)))
            #expect(try await client.bits(of: token, for: call) == DeviceBits(bit1: true, lastUpdate: month))
            #expect(try await !client.isValid(#"","bit0":true,"x":"\"#, for: call))
            #expect(try await !client.isValid(String(repeating: "A", count: 20_000), for: call))
            #expect(apple.requests.count == 4)
            #expect(Set(apple.requests.map(\.authorization)).count == 1)
        }
    }

    @Test(
        arguments: [
            (HTTPReply(429), 3, "unavailable"), (HTTPReply(503), 3, "unavailable"),
            (HTTPReply(401), 1, "refused"), (HTTPReply(403), 1, "refused"),
            (HTTPReply(400, "Missing or incorrectly formatted time stamp"), 1, "refused"),
            (HTTPReply(400, "Something new"), 1, "unavailable"), (HTTPReply(302), 1, "unavailable"),
            (HTTPReply(200, "<html>log in</html>"), 1, "unavailable"),
            (HTTPReply(200, String(repeating: " ", count: 70_000)), 1, "unavailable"),
        ] as [(HTTPReply, Int, String)])
    func onlyPassingTroubleIsTriedAgain(reply: HTTPReply, attempts: Int, expected: String) async throws {
        try await withClient { client, apple throws in
            apple.force(Array(repeating: reply, count: 9))
            #expect(await failure { try await client.isValid(token, for: CallLifetime()) } == expected)
            #expect(apple.requests.count == attempts)
            #expect(Set(apple.requests.map(\.body)).count == attempts)
        }
    }

    @Test func aSecondAttemptCanSucceedButIsNotMadeForNobody() async throws {
        try await withClient { client, apple throws in
            apple.force([HTTPReply(500)])
            #expect(try await client.isValid(token, for: CallLifetime()))
            let gone = CallLifetime()
            gone.end()
            apple.force([HTTPReply(500), HTTPReply(500)])
            #expect(await failure { try await client.isValid(token, for: gone) } == "unavailable")
            #expect(await failure { try await client.redeem([1], for: nil) } == "unavailable")
            #expect(apple.requests.count == 4)
            apple.stop()
            #expect(await failure { try await client.bits(of: token, for: CallLifetime()) } == "unavailable")
        }
    }

    @Test func aReceiptIsRedeemedOnlyWhenItIsDueAndGenuine() async throws {
        try await withClient { client, _ throws in
            let device = makeDevice()
            let due = device.refreshedReceipt(riskMetric: 9, at: Date() - 2 * 86400)
            guard case .receipt(let next) = try await client.redeem(due, for: nil) else {
                Issue.record("no receipt came back")
                return
            }
            #expect(try Receipt(next).payload.publicKey == device.publicKey)
            #expect(try await client.redeem(next, for: nil) == .tooEarly)
            let old = device.refreshedReceipt(riskMetric: 9, at: Date() - 29 * 86400)
            #expect(try await client.redeem(old, for: nil) == .noData)
            let forged = device.refreshedReceipt(riskMetric: 9, fault: .untrustedSigner)
            #expect(try await client.redeem(forged, for: nil) == .receiptRefused("\"Bad Payload\""))
        }
    }
}

@Suite struct CredentialTests {
    private let standIn = AppleStandIn(authority: testAuthority, teamID: "ABCDE12345")

    private func credentials(_ pem: String, team: String = "ABCDE12345") throws -> AppleCredentials {
        try AppleCredentials(teamID: team, keyID: standIn.keyID, pem: pem)
    }

    private func status(with authorization: String, at now: Date = Date()) -> Int {
        standIn.answer(
            HTTPRequest(method: "POST", path: "/v1/attestationData", authorization: authorization, body: []), at: now
        ).status
    }

    /// One signature in 128 has a number with a leading zero.
    @Test func everyTokenIsAcceptedAndKeptForHalfAnHour() throws {
        let credentials = try credentials(standIn.keyFileText.replacing("\n", with: "\\n"))
        for step in 0..<600 {
            let now = Date(timeIntervalSince1970: 1e9 + 1800 * Double(step))
            let token = credentials.token(at: now)
            #expect(credentials.token(at: now + 1799) == token)
            #expect(status(with: token, at: now) == 400)
        }
    }

    @Test func theStandInRefusesWhatAppleWould() throws {
        let good = try credentials(standIn.keyFileText).token(at: Date())
        let otherKey = AppleStandIn(authority: testAuthority, teamID: "ABCDE12345").keyFileText
        #expect(status(with: "Bearer " + good) == 401)
        #expect(status(with: good, at: Date() + 3700) == 401)
        #expect(status(with: try credentials(otherKey).token(at: Date())) == 401)
        #expect(status(with: try credentials(standIn.keyFileText, team: "OTHER12345").token(at: Date())) == 401)
    }

    @Test func aBadKeyFileIsNamed() {
        let cases = [
            ("", "no PEM block"), (testAuthority.rootsPEM, "it has \"CERTIFICATE\""),
            (PEMBlock(label: "PRIVATE KEY", der: SigningKey(curve: .p384).pkcs8).text, "not on P-256"),
            (String(standIn.keyFileText.prefix(90)), "no END line"),
        ]
        for (pem, words) in cases {
            let error = #expect(throws: AppleCredentials.BadKey.self) { try credentials(pem) }
            #expect(error?.description.contains(words) == true)
        }
    }

    @Test func plainHTTPStaysOnThisMachine() {
        #expect(HTTPOrigin("HTTPS://gateway.example:8443/apple/")?.description == "https://gateway.example:8443/apple")
        #expect(HTTPOrigin("http://[::1]:80")?.description == "http://[::1]:80")
        for url in ["http://192.0.2.1", "http://127.0.0.1@192.0.2.1", "ftp://127.0.0.1", "127.0.0.1", "https://a/?b"] {
            #expect(HTTPOrigin(url) == nil)
        }
    }

    @Test func bitsLapseByCalendarMonths() throws {
        let bits = DeviceBits(bit0: true, lastUpdate: Month("2025-12"))
        let newYear = try #require(Date(rfc3339: "2026-01-01T00:00:00Z".utf8))
        #expect([0, 1, 2].map { bits.haveLapsed(afterMonths: $0, at: newYear) } == [false, true, false])
        #expect(!bits.haveLapsed(afterMonths: 1, at: newYear - 1))
        #expect(Month("2025-13") == nil)
    }
}
