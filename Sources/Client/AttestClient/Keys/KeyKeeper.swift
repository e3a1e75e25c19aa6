import Foundation

/// One account's key on this device: what is stored about it, its enrolment, and its signatures.
actor KeyKeeper {
    let device: any AttestDevice
    let now: @Sendable () -> Date
    let sleep: @Sendable (TimeInterval) async throws -> Void
    let report: @Sendable (AttestEvent) -> Void
    private let account: String
    private let storage: any AttestStorage
    private var loadedState: KeyState?
    /// The attempt that is under way.
    var enrolment: SharedWork<Void>?
    /// A key that was enrolled since the launch and has not yet signed.
    var untriedKeyID: String?
    /// The server has refused the last enrolment for good, as it does for a blocked subject or an old system.
    var wasRefused = false
    var lastHurryAt = Date.distantPast

    init(
        account: String, device: any AttestDevice, storage: any AttestStorage, clock: ClientClock,
        report: @escaping @Sendable (AttestEvent) -> Void
    ) {
        self.account = account
        self.device = device
        self.storage = storage
        now = clock.date
        sleep = { seconds in try await clock.sleep(clock.now() + seconds) }
        self.report = report
    }

    /// Nil while the storage cannot be read, as before the first unlock. It is tried each time until it works.
    var state: KeyState? {
        if loadedState == nil, case .success(let stored) = Result(catching: { try storage.load(account: account) }) {
            loadedState = KeyState(stored: stored)
        }
        return loadedState
    }

    /// The installation's UUID, which is made at the first use.
    func installation() -> String? {
        update { $0.installation = $0.installation ?? UUID().uuidString.lowercased() }
        return state?.installation
    }

    /// False if it could not be stored. It holds in memory either way.
    @discardableResult
    func update(_ change: (inout KeyState) -> Void) -> Bool {
        guard var next = state else { return false }
        change(&next)
        guard next != loadedState else { return true }
        loadedState = next
        return (try? storage.save(JSONEncoder().encode(next), account: account)) != nil
    }

    /// Returns nil if the device could not sign. The key may then have been given up.
    func sign(_ request: SignedRequest, challenge: String, with keyID: String) async -> AttestProof? {
        guard let clientData = request.clientData(challenge: challenge) else { return nil }
        do {
            let assertion = try await device.generateAssertion(keyID, clientDataHash: sha256(clientData))
            if untriedKeyID == keyID { untriedKeyID = nil }
            if state?.keyID == keyID { update { $0.countSignature(succeeded: true) } }
            return .assertion(assertion, keyID: keyID, challenge: challenge)
        } catch {
            guard state?.keyID == keyID else { return nil }
            // The identifier has outlived its key, as after a reinstall or a restore.
            let isLost = error == .invalidKey || error == .invalidInput
            let hadWorked = untriedKeyID != keyID
            if isLost { update { $0.forgetLostKey(hadWorked: hadWorked) } }
            if error == .unknownSystemFailure { update { $0.countSignature(succeeded: false) } }
            report(isLost ? .keyLost : .signingFailed)
            return nil
        }
    }

    /// Has `prove` make a proof with the key. If the key turns out to be lost or dead, it tries once more with a new one.
    nonisolated func proof<Proof>(
        byKeyFrom key: () async throws -> String?, _ prove: (_ keyID: String) async throws -> Proof?
    ) async rethrows -> Proof? {
        guard let first = try await key() else { return nil }
        if let proof = try await prove(first) { return proof }
        guard let second = try await key(), second != first else { return nil }
        return try await prove(second)
    }

    /// Takes the server's word on a key. One that is verified again, as after a restore there, need not be replaced.
    func heed(_ outcome: ProofOutcome, about keyID: String) {
        guard state?.keyID == keyID, outcome.isVerified || outcome.advice == .newKey else { return }
        update { $0.isReplacementDue = !outcome.isVerified }
    }
}
