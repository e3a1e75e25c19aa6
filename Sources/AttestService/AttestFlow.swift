import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import AttestVerifier
import FoundationEssentials

extension App {
    /// Look for the key, verify on a worker, spend the challenge, enrol.
    func attest(_ proof: Proof, in scope: RequestScope, for call: CallLifetime) async throws(Unverified)
        -> AttestResponse
    {
        let (keyID, lookup) = try await lookUpKey(of: proof)

        let now = verifyAt ?? Date()
        let attested = try await pool.run(.heavy, for: call) { [rules] () throws(Unverified) in
            let attestation = try checking { () throws(Rejection) in try Attestation(proof.object) }
            // A retry after a lost response must learn that the key is enrolled, however old its challenge is by now.
            try lookup.known()?.refuseSecondEnrolment(as: keyID, by: proof.subject)
            try proof.checkHasChallenge(for: .attest, ifRequired: rules.settings.requiresAttestChallenge)
            return try checking { () throws(Rejection) in
                try rules.verifier.verify(attestation, of: keyID, over: proof.clientData(), at: now)
            }
        }

        if try await spendChallenge(of: proof, for: .attest)?.settled().outcome.known() == false {
            throw .challengeUnknown(proof.challenge, for: .attest)
        }
        // Rounded as the store rounds it, so that the response and the record agree.
        let attestedAt = Date(unixMilliseconds: Date().unixMilliseconds)
        let key = EnrolledKey(publicKey: attested.publicKey, subject: proof.subject, attestedAt: attestedAt)
        let rival: EnrolledKey?
        do {
            if rules.settings.keepsReceipts { try await scheduleFirstRefresh(of: [keyID]) }
            rival = try await keys.enrol(key, receipt: rules.settings.keepsReceipts ? attested.receipt : nil)
        } catch {
            throw .outage(error)
        }
        try rival?.refuseSecondEnrolment(as: keyID, by: proof.subject)
        overbooking.countAttestation()
        return AttestResponse(verdict: verified(in: scope), key: key, build: attested.build, system: attested.system)
    }

    /// Reads the key and the subject's block in one round trip. A block outranks a key ID that cannot be read.
    private func lookUpKey(of proof: Proof) async throws(Unverified) -> (KeyID, Result<EnrolledKey?, StoreUnavailable>)
    {
        let block = keys.isBlocked(proof.subject)
        let search = Result { () throws(Unverified) in
            let id = try checking { () throws(Rejection) in try KeyID(base64: proof.keyID) }
            return (id: id, read: keys.find(id))
        }
        // If this cannot be known now, storing the key asks again.
        if (try? await block.value) == true { throw .subjectBlocked }
        let (id, read) = try search.get()
        return (id, await read.settled().outcome)
    }
}

extension EnrolledKey {
    fileprivate func refuseSecondEnrolment(as id: KeyID, by claimant: Subject) throws(Unverified) {
        try checkUsable(as: id, by: claimant)
        throw .refused(
            .keyAlreadyRegistered, detail: "key: expected a new one, saw \(id), which this subject already has")
    }
}
