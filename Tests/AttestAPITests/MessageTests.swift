import AttestAPI
import AttestNetworking
import AttestSimulator
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

@testable import AttestModel

private let repository = Files.folder(of: Files.folder(of: Files.folder(of: #filePath)))

@Suite struct MessageTests {
    private func roundTrip<Message: WireMessage & Equatable>(_ message: Message) throws {
        #expect(try Message(decoding: message.encoded) == message)
    }

    private func proof(_ content: Proof.SignedContent) throws -> Proof {
        Proof(
            app: "shop", subject: try makeSubject("é"), keyID: [0xFF, 0], object: [UInt8](repeating: 1, count: 5000),
            challenge: bytes("c"), signedContent: content)
    }

    @Test(arguments: [Proof.SignedContent.challengeText, .clientData([]), .clientData([0, 1]), .clientDataHash([2])])
    func requestsRoundTrip(content: Proof.SignedContent) throws {
        try roundTrip(AttestRequest(proof(content)))
        try roundTrip(AssertRequest(proof(content), wantsNextChallenge: true))
    }

    @Test func responsesRoundTrip() throws {
        let date = Date(timeIntervalSince1970: 1e9 + 0.25)
        let build = Build(category: .appStore, bundleVersion: "1")
        let key = EnrolledKey(publicKey: makeDevice().publicKey, subject: try makeSubject(), attestedAt: date)
        let challenge = Challenge(text: bytes("next"), expiresAt: date)
        try roundTrip(ChallengeResponse(reason: .ok, challenge: challenge))
        try roundTrip(AttestResponse(verdict: .ok, key: key, build: build))
        try roundTrip(AssertResponse(verdict: .ok, counter: .max, build: build, nextChallenge: challenge))
        try roundTrip(
            AssertResponse(
                verdict: Verdict(reason: .storeUnavailable, allow: false, detail: "é", retryAfter: .milliseconds(1500)))
        )
    }

    @Test func rolloutMessagesRoundTrip() throws {
        var change = PolicyUpdate()
        change.fields = Set(PolicyField.allCases)
        change.note = "why"
        change.expectedVersion = 4
        let date = Date(timeIntervalSince1970: 1e9)
        change.values.ramp = Policy.Ramp(startPercent: 1, startedAt: date, targetPercent: 2.5, endsAt: date + 1)
        try roundTrip(UpdatePolicyRequest(app: "shop", change: change))
        try roundTrip(
            GetStatsResponse(outcomes: [
                OutcomeCount(call: .assert, reason: .malformed, cohort: .shadow, count: 3, denied: 2)
            ]))
        try roundTrip(EvaluateRequest(app: "shop", subject: makeSubject(), claimsUnsupported: true))
        try roundTrip(EvaluateResponse(verdict: .ok, subjectHasKeys: true))
        try roundTrip(ChallengeResponse(reason: .rateLimited, retryAfter: .milliseconds(1001)))
    }

    @Test func aTimeBefore1970HasNoNegativeFraction() {
        let challenge = Challenge(text: bytes("next"), expiresAt: Date(timeIntervalSince1970: -0.25))
        let message = ChallengeResponse(reason: .ok, challenge: challenge).encoded
        let json = Transcoder.json(ofMessage: message, ofType: "attestd.v1.ChallengeResponse")
        #expect(String(decoding: json, as: UTF8.self).contains("1969-12-31T23:59:59.750Z"))
    }

    @Test(arguments: [
        ("UpdatePolicyRequest", #"{"policy":{"ramp":{"endsAt":"2026.5-04-21T18:13:17Z"}}}"#, "an RFC 3339 time"),
        ("GetReadinessRequest", #"{"window":"90s.5"}"#, "seconds with an s"),
        ("GetReadinessRequest", #"{"window":".5+90s"}"#, "seconds with an s"),
    ])
    func aFractionMustFollowTheSeconds(type: String, json: String, expectation: String) {
        let failure = #expect(throws: CallFailure.self) {
            try Transcoder.message(ofType: "attestd.v1.\(type)", fromJSON: bytes(json))
        }
        #expect(String(describing: failure).contains(expectation))
    }

    @Test func aNULDoesNotEndASubject() {
        #expect(throws: CallFailure.invalidArgument(#"subject "a\u{0}b" has a control character"#)) {
            try ChallengeRequest(decoding: [0x12, 3] + bytes("a\0b") + [0x18, 1])
        }
    }

    @Test func aMessageOfAMillionFieldsRunsOutOfItsBudget() {
        #expect(throws: CallFailure.invalidArgument("this attestd.v1.AssertRequest has too many fields")) {
            try AssertRequest(decoding: [UInt8](repeating: 0x78, count: 2 << 20))
        }
    }

    @Test func whateverDamagedBytesDecodeToIsStable() throws {
        var random = SeededGenerator(seed: 10)
        var short = try proof(.clientData([1, 2, 3]))
        short.object = [1]
        let whole = AssertRequest(short).encoded
        for _ in 0..<3000 {
            if let request = try? AssertRequest(decoding: random.damaged(whole)) { try roundTrip(request) }
        }
    }
}

@Suite struct ContractTests {
    @Test(arguments: Reason.allCases)
    func eachReasonHasTheActionThatTheContractAndTheManualGive(reason: Reason) throws {
        let lines = try Files.readText("\(repository)/Protos/attestd/v1/verdict.proto").split(separator: "\n")
        let index = try #require(lines.firstIndex(of: "  REASON_\(reason.name) = \(reason.rawValue);"))
        #expect(lines[index - 1].uppercased().hasSuffix(" \(reason.advice.name.replacing("_", with: " "))."))
        #expect(
            try Files.readText("\(repository)/docs/reference/reasons.md").contains(
                "| `\(reason.name)` | `\(reason.advice.name)` |"))
    }

    @Test(arguments: Rejection.Reason.allCases)
    func theLibraryAndTheServiceUseOneName(reason: Rejection.Reason) {
        #expect(Reason(reason).name == reason.rawValue)
    }
}
