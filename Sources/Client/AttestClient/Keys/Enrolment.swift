import Foundation

/// The two calls with which a key is enrolled. Each throws if there is no answer.
protocol EnrolmentServer: Sendable {
    /// With the challenge's lifetime, if the server gives it.
    func admission() async throws -> (AttestAdmission, lifetime: TimeInterval?)
    func enrol(keyID: String, attestation: Data, challenge: String) async throws -> AttestVerdict
}

extension KeyKeeper {
    /// Enrols a key if one is due, and returns the key to sign with. Callers share one attempt, which outlasts them.
    func key(enrollingWith server: any EnrolmentServer, timeout: Timeout?) async throws -> String? {
        guard device.isSupported else { return nil }
        if enrolment == nil, state?.wantsEnrolment(at: now()) == true {
            enrolment = SharedWork { await self.attemptEnrolment(with: server) }
        }
        try await enrolment?.value(within: timeout)
        return state?.keyID
    }

    /// It takes up where the last attempt left off. Each step is stored before the next begins.
    private func attemptEnrolment(with server: any EnrolmentServer) async {
        defer { enrolment = nil }
        do {
            guard let attested = try await attestedCandidate(admittedBy: server), let attestation = attested.attestation
            else { return }
            settle(
                try await server.enrol(keyID: attested.keyID, attestation: attestation, challenge: attested.challenge))
        } catch {
            // The candidate stays: if only the answer was lost, sending it again will say so.
            update { $0.backOff(from: now()) }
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
            update { $0.backOff(for: wait, from: now()) }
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
            update { $0.backOff(for: verdict.retryAfter, from: now()) }
        } else {
            // Also for a new challenge, since Apple attests a key only once.
            update { $0.candidate = nil }
        }
        report(isEnrolled ? .enrolled : .enrolmentFailed)
    }
}
