import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// One `Attest` call: look for the key, verify on a worker, spend the challenge, and store the key.
struct AttestFlow {
    private typealias KeyLookup = Result<EnrolledKey?, StoreUnavailable>

    /// What either kind of device has proved.
    private struct Vouched {
        let publicKey: PublicKey
        var build: Build?
        var system = DeviceSystem(osVersion: nil, platform: "debug")
        var receipt: VerifiedReceipt?
        var debugSecretName: String?
    }

    let proof: Proof
    let app: App
    let call: CallLifetime
    var labels = RequestLabels.none

    func run() async throws(CallFailure) -> AttestResponse {
        let scope = RequestScope(call: .attest, subject: proof.subject, labels: labels)
        let standing = app.stores.exemptions.standing(of: proof.subject.tag)
        do {
            let (keyID, lookup) = try await lookUpKey(unlessBlocked: standing)
            let attested = try await verify(as: keyID, found: lookup)
            try await spendChallenge()
            let key = try await store(attested, as: keyID)
            if let secret = attested.debugSecretName {
                app.lane.server.log.info(
                    "a debug device has enrolled", ["app": app.settings.name, "secret": secret, "key_id": "\(keyID)"])
            } else {
                app.challenges.overbooking.countAttestation()
            }
            return AttestResponse(
                verdict: app.decider.verified(in: scope), key: key, build: attested.build, system: attested.system)
        } catch {
            let failed = Decider.FailedProof(proof: proof, group: .strangers)
            let known = error.dependsOnStanding ? try? standing.current() : nil
            let verdict = try app.decider.verdict(for: error, of: failed, in: scope, given: known ?? .ordinary)
            return AttestResponse(verdict: verdict)
        }
    }

    /// A blocked subject may not enrol, whatever it sends. Its block is read in the same round trip as the key.
    private func lookUpKey(unlessBlocked standing: StoreOperation<Standing>) async throws(Unverified) -> (
        KeyID, KeyLookup
    ) {
        let search = Result { () throws(Unverified) in
            let id = try checking { () throws(Rejection) in try KeyID(base64: proof.keyID) }
            return (id: id, read: app.stores.keys.find(id))
        }
        // If Redis does not answer now, storing the key reads the block again.
        if await standing.settled().outcome == .success(.blocked) { throw .subjectBlocked }
        let (id, read) = try search.get()
        return (id, await read.settled().outcome)
    }

    private func verify(as keyID: KeyID, found lookup: KeyLookup) async throws(Unverified) -> Vouched {
        let now = app.lane.verificationDate
        return try await app.lane.pool.run(.heavy, for: call) { [proof, rules = app.rules] () throws(Unverified) in
            func checkIsFirstEnrolment() throws(Unverified) {
                // A retry after a lost response must learn that the key is enrolled, however old its challenge is.
                try lookup.known()?.refuseSecondEnrolment(as: keyID, by: proof.subject)
                try proof.checkHasChallenge(for: .attest, ifRequired: rules.settings.requiresAttestChallenge)
            }
            if let debug = try checking({ () throws(Rejection) in try DebugAttestation(proof.object) }) {
                try checkIsFirstEnrolment()
                let key = try checking { () throws(Rejection) in
                    try rules.verifier.verify(
                        debug, of: keyID, over: proof.clientData(), secrets: rules.settings.debugSecrets)
                }
                return Vouched(publicKey: key.publicKey, debugSecretName: key.secretName)
            }
            let attestation = try checking { () throws(Rejection) in try Attestation(proof.object) }
            try checkIsFirstEnrolment()
            let key = try checking { () throws(Rejection) in
                try rules.verifier.verify(attestation, of: keyID, over: proof.clientData(), at: now)
            }
            return Vouched(publicKey: key.publicKey, build: key.build, system: key.system, receipt: key.receipt)
        }
    }

    private func spendChallenge() async throws(Unverified) {
        guard !proof.challenge.isEmpty else { return }
        let spending = app.stores.challenges.spend(proof.challenge, for: .attest, of: proof.subject)
        let wasLive = try await spending.settled().outcome.known()
        guard wasLive else { throw .challengeUnknown(proof.challenge, for: .attest) }
    }

    private func store(_ attested: Vouched, as keyID: KeyID) async throws(Unverified) -> EnrolledKey {
        // The time is rounded as the store rounds it, so that the response and the record agree.
        let attestedAt = Date(unixMilliseconds: app.lane.clock.now.unixMilliseconds)
        let key = EnrolledKey(publicKey: attested.publicKey, subject: proof.subject, attestedAt: attestedAt)
        let receipt = app.settings.keepsReceipts ? attested.receipt : nil
        let existing: EnrolledKey?
        do {
            if receipt != nil { try await RefreshFlow.scheduleFirstRefresh(of: [keyID], in: app) }
            existing = try await app.stores.keys.enrol(key, receipt: receipt)
        } catch {
            throw .outage(error)
        }
        // Another call may have enrolled the key since it was looked up.
        try existing?.refuseSecondEnrolment(as: keyID, by: proof.subject)
        return key
    }
}

extension EnrolledKey {
    fileprivate func refuseSecondEnrolment(as id: KeyID, by claimant: Subject) throws(Unverified) {
        try checkUsable(as: id, by: claimant)
        throw .refused(
            .keyAlreadyRegistered, detail: "key: expected a new one, saw \(id), which this subject already has")
    }
}
