package import AttestVerifier

package struct AttestRequest: Equatable, Sendable {
    package var proof: Proof

    package init(_ proof: Proof) {
        self.proof = proof
    }
}

package struct AttestResponse: Equatable, Sendable {
    package var verdict: Verdict
    package var key: EnrolledKey?
    package var build: Build?
    package var system: DeviceSystem?

    package init(verdict: Verdict, key: EnrolledKey? = nil, build: Build? = nil, system: DeviceSystem? = nil) {
        self.system = system
        self.verdict = verdict
        self.key = key
        self.build = build
    }
}
