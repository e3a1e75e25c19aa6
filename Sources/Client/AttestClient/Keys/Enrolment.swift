import Foundation

/// The two calls with which a key is enrolled. Each throws if there is no answer.
protocol EnrolmentServer: Sendable {
    /// With the challenge's lifetime, if the server gives it.
    func admission() async throws -> (AttestAdmission, lifetime: TimeInterval?)
    func enrol(keyID: String, attestation: Data, challenge: String) async throws -> AttestVerdict
}

/// The server will not have this subject enrol at all.
struct AdmissionDenied: Error {}

extension KeyKeeper {
    /// A denied request waits this long at most for its turn to enrol.
    private static let patience: TimeInterval = 10
    /// However many requests are denied, they cut a back-off short only this often.
    private static let timeBetweenHurries: TimeInterval = 5
    private static let maxAttemptsInAHurry = 10
    /// A denial cuts the server's back-off short, so an app need never be told to wait for all of it.
    private static let longestWaitToShow: TimeInterval = 60

    /// For a request that was denied for lack of a proof. Enrols now if Apple's back-off allows, waits a little if it
    /// must, and returns whether there is a key.
    func hurry(enrollingWith server: any EnrolmentServer, timeout: Timeout?) async throws -> Bool {
        guard device.isSupported, state != nil else { return false }
        let giveUpAt = now() + Self.patience
        cutBackOffShort()
        for _ in 0..<Self.maxAttemptsInAHurry {
            _ = try await key(enrollingWith: server, timeout: timeout)
            guard let state, state.needsKey else { return true }
            let wait = state.waitBeforeEnrolment(at: now())
            // A network that is down or a refusal will not end by waiting.
            let isWorthWaiting = enrolment == nil && !wasRefused && (wait == 0 || state.backOffCause != .other)
            guard isWorthWaiting, now() + wait <= giveUpAt else { break }
            try await sleep(wait)
        }
        return state?.keyID != nil
    }

    /// The seconds after which a denied request may succeed, or nil if waiting will not help.
    func waitAfterDenial(_ outcome: ProofOutcome, hadProof: Bool) -> TimeInterval? {
        if let asked = outcome.retryAfter { return asked }
        let canEnrol = device.isSupported && !wasRefused
        guard hadProof ? outcome.advice != nil : canEnrol else { return nil }
        guard let state, state.needsKey else { return 1 }
        return min(Self.longestWaitToShow, max(1, state.waitBeforeEnrolment(at: now()).rounded(.up)))
    }

    /// Enrols a key if one is due, and returns the key to sign with. Callers share one attempt, which outlasts them.
    func key(enrollingWith server: any EnrolmentServer, timeout: Timeout?) async throws -> String? {
        guard device.isSupported else { return nil }
        if enrolment == nil, state?.wantsEnrolment(at: now()) == true {
            enrolment = SharedWork { await self.attemptEnrolment(with: server) }
        }
        try await enrolment?.value(within: timeout)
        return state?.keyID
    }

    private func cutBackOffShort() {
        guard let state, state.needsKey, state.backOffCause != .apple, !state.wantsEnrolment(at: now()) else { return }
        guard abs(now().timeIntervalSince(lastHurryAt)) >= Self.timeBetweenHurries else { return }
        lastHurryAt = now()
        update { $0.endBackOff() }
    }

    /// It takes up where the last attempt left off. Each step is stored before the next begins.
    private func attemptEnrolment(with server: any EnrolmentServer) async {
        defer { enrolment = nil }
        wasRefused = false
        do {
            guard let attested = try await attestedCandidate(admittedBy: server), let attestation = attested.attestation
            else { return }
            settle(
                try await server.enrol(keyID: attested.keyID, attestation: attestation, challenge: attested.challenge))
        } catch {
            // The candidate stays: if only the answer was lost, sending it again will say so.
            wasRefused = error is AdmissionDenied
            update { $0.backOff(because: error is AttestDeviceError ? .apple : .other, from: now()) }
            report(.enrolmentFailed)
        }
    }

    private func attestedCandidate(admittedBy server: any EnrolmentServer) async throws -> KeyState.Candidate? {
        if let candidate = state?.candidate, candidate.attestation != nil { return candidate }
        if state?.hasExpiredCandidate(at: now()) == true { update { $0.candidate = nil } }
        guard state?.wantsEnrolment(at: now()) == true else { return nil }
        // A retry needs an admission too, or pausing the rollout would not stop this device from calling Apple.
        switch try await server.admission() {
        case (.refused(let wait), _):
            update { $0.backOff(asked: wait, from: now()) }
            report(.notAdmitted)
            return nil
        case (.admitted(let challenge), let lifetime):
            if state?.candidate == nil { try await makeCandidate(challenge: challenge, lifetime: lifetime) }
            if let candidate = state?.candidate { try await attest(candidate) }
            return state?.candidate
        }
    }

    private func makeCandidate(challenge: String, lifetime: TimeInterval?) async throws {
        // A key that cannot be stored would be made again at every launch.
        guard update({ $0.countNewKey(at: now()) }) else { return }
        let keyID = try await device.generateKey()
        update { $0.candidate = KeyState.Candidate(keyID: keyID, challenge: challenge, challengeLifetime: lifetime) }
    }

    private func attest(_ candidate: KeyState.Candidate) async throws {
        do {
            let hash = sha256(Data(candidate.challenge.utf8))
            let attestation = try await device.attestKey(candidate.keyID, clientDataHash: hash)
            update { $0.candidate?.attestation = attestation }
        } catch {
            // Apple wants the same key and hash again after this one error, and a new key after any other.
            if error != .serverUnavailable { update { $0.candidate = nil } }
            throw error
        }
    }

    private func settle(_ verdict: AttestVerdict) {
        let isEnrolled = verdict.isVerified || verdict.action == .useKey
        if isEnrolled {
            update { $0.adoptCandidate() }
            untriedKeyID = state?.keyID
        } else if verdict.action == .retryLater {
            update { $0.backOff(asked: verdict.retryAfter ?? 1, from: now()) }
        } else {
            wasRefused = verdict.action == .nothing
            // Also for a new challenge, since Apple attests a key only once.
            update { $0.candidate = nil }
        }
        report(isEnrolled ? .enrolled : .enrolmentFailed)
    }
}
