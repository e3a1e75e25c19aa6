package import AttestVerifier

package struct AssertRequest: Equatable, Sendable {
    package var proof: Proof
    package var wantsNextChallenge: Bool
    package var wantsToken: Bool
    package var labels: RequestLabels

    package init(
        _ proof: Proof, wantsNextChallenge: Bool = false, wantsToken: Bool = false, labels: RequestLabels = .none
    ) {
        self.proof = proof
        self.wantsToken = wantsToken
        self.labels = labels
        self.wantsNextChallenge = wantsNextChallenge
    }
}

package struct AssertResponse: Equatable, Sendable {
    package var verdict: Verdict
    package var counter: UInt32
    package var build: Build?
    package var risk: Risk?
    package var nextChallenge: Challenge?
    package var token: Token?

    package init(
        verdict: Verdict, counter: UInt32 = 0, build: Build? = nil, risk: Risk? = nil, nextChallenge: Challenge? = nil,
        token: Token? = nil
    ) {
        self.token = token
        self.verdict = verdict
        self.counter = counter
        self.build = build
        self.risk = risk
        self.nextChallenge = nextChallenge
    }
}
