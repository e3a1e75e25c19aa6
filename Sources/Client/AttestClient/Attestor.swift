import Foundation

/// One account's App Attest key on this device, for a backend with endpoints of its own. Keep one for each account.
///
/// Trouble with App Attest never fails a request. It goes out without an assertion, and the backend's policy decides.
/// An app whose server uses `Check` needs only an `AttestedSession`.
public actor Attestor {
    /// Well within a challenge's usual five minutes.
    private static let spareChallengeLifetime: TimeInterval = 60
    /// A small request has long reached the server by then, however slow its answer is.
    private static let timeToReachTheServer: TimeInterval = 10
    /// The attestors whose `transmit` the current task is in. It already has their turn.
    @TaskLocal private static var transmitting: Set<ObjectIdentifier> = []

    private let keeper: KeyKeeper
    private let backend: OwnBackend
    private let turns = SigningQueue(clock: .system)
    private var spareChallenge: (text: String, receivedAt: Date)?

    /// `account` names the key in `storage`. Use the identifier that the backend gives attestd as the subject.
    /// `onEvent` learns what the attestor does, and of an outage.
    public init(
        account: String, device: any AttestDevice, storage: any AttestStorage, backend: any AttestBackend,
        onEvent: @escaping @Sendable (AttestEvent) -> Void = { _ in }
    ) {
        let keeper = KeyKeeper(account: account, device: device, storage: storage, clock: .system, report: onEvent)
        self.init(keeper: keeper, backend: backend)
    }

    init(keeper: KeyKeeper, backend: any AttestBackend) {
        self.keeper = keeper
        self.backend = OwnBackend(backend)
    }

    /// Call it after sign-in, so that the first request need not wait. Returns whether the account has a key.
    @discardableResult
    public func enrolIfNeeded() async -> Bool {
        (try? await key()) != nil
    }

    /// Has `transmit` send the request with a proof, and return the backend's response and its verdict, if it gave one.
    ///
    /// Requests with assertions go one at a time, so that their counters arrive in order. One that is cancelled while
    /// it waits is not sent. One that was denied for a cause that can be cured is sent again, twice at most, unless a
    /// copy of it may have been served: see `SignedRequest.isSafeToRepeat`. Other errors are `transmit`'s own.
    public func send<Response: Sendable>(
        _ request: SignedRequest, transmit: @Sendable (AttestProof) async throws -> (Response, AttestVerdict?)
    ) async throws -> Response {
        var retries = RetryPolicy(isSafeToRepeat: request.isSafeToRepeat, clock: monotonicSeconds)
        while true {
            let (response, verdict, keyID) = try await attempt(request, transmit: transmit)
            guard let outcome = verdict.map(ProofOutcome.init), outcome.isDenied else { return response }
            keeper.report(.denied)
            let goesAgain =
                if let keyID {
                    try await retries.allowAnother(after: outcome) ? try await hasCure(for: outcome, of: keyID) : false
                } else {
                    retries.allowAnotherWithProof() ? try await hurry() : false
                }
            guard goesAgain else {
                let wait = await keeper.waitAfterDenial(outcome, hadProof: keyID != nil)
                keeper.report(wait == nil ? .refused : .deniedForNow)
                return response
            }
            keeper.report(.sentAgain)
        }
    }

    private func hasCure(for outcome: ProofOutcome, of keyID: String) async throws -> Bool {
        outcome.advice == .newKey ? try await key() != keyID : true
    }

    private func hurry() async throws -> Bool {
        OwnBackend.isBeingCalled ? false : try await keeper.hurry(enrollingWith: backend, timeout: nil)
    }

    private func key() async throws -> String? {
        // A backend that sends its own three calls through this attestor would otherwise wait for itself.
        OwnBackend.isBeingCalled ? nil : try await keeper.key(enrollingWith: backend, timeout: nil)
    }

    /// Also returns the key that signed, if one did.
    private func attempt<Response: Sendable>(
        _ request: SignedRequest, transmit: @Sendable (AttestProof) async throws -> (Response, AttestVerdict?)
    ) async throws -> (Response, AttestVerdict?, keyID: String?) {
        if try await key() != nil, let signed = try await inTurn({ try await signAndTransmit(request, transmit) }) {
            return signed
        }
        let device = keeper.device
        let absence = AttestProof.absent(isUnsupported: !device.isSupported, deviceToken: await device.deviceToken())
        try Task.checkCancellation()
        keeper.report(.sentWithoutProof)
        let (response, verdict) = try await transmit(absence)
        return (response, verdict, nil)
    }

    private func inTurn<Value: Sendable>(_ body: () async throws -> Value) async throws -> Value {
        let own = ObjectIdentifier(self)
        guard !Self.transmitting.contains(own) else { return try await body() }
        let turn = try await turns.enter(longestHold: Self.timeToReachTheServer)
        defer { Task { [turns] in await turns.leave(turn) } }
        return try await Self.$transmitting.withValue(Self.transmitting.union([own]), operation: body)
    }

    /// Returns nil, having sent nothing, if there can be no assertion.
    private func signAndTransmit<Response: Sendable>(
        _ request: SignedRequest, _ transmit: @Sendable (AttestProof) async throws -> (Response, AttestVerdict?)
    ) async throws -> (Response, AttestVerdict?, keyID: String?)? {
        guard let proof = try await assertion(over: request), case .assertion(_, let keyID, _) = proof else {
            return nil
        }
        try Task.checkCancellation()
        let (response, verdict) = try await transmit(proof)
        if let verdict {
            spareChallenge = verdict.nextChallenge.map { ($0, keeper.now()) }
            await keeper.heed(ProofOutcome(verdict), about: keyID)
        }
        return (response, verdict, keyID)
    }

    private func assertion(over request: SignedRequest) async throws -> AttestProof? {
        try await keeper.proof(byKeyFrom: key) { keyID in
            guard let challenge = try await challenge() else { return nil }
            return await keeper.sign(request, challenge: challenge, with: keyID)
        }
    }

    private func challenge() async throws -> String? {
        let spare = spareChallenge
        spareChallenge = nil
        if let spare, abs(keeper.now().timeIntervalSince(spare.receivedAt)) < Self.spareChallengeLifetime {
            return spare.text
        }
        if let challenge = try? await backend.assertionChallenge(), !challenge.isEmpty { return challenge }
        try Task.checkCancellation()
        keeper.report(.outage)
        return nil
    }
}

/// The app's own backend, and whether the current task is inside one of its calls.
private struct OwnBackend: EnrolmentServer {
    @TaskLocal static var isBeingCalled = false

    private let backend: any AttestBackend

    init(_ backend: any AttestBackend) {
        self.backend = backend
    }

    func admission() async throws -> (AttestAdmission, lifetime: TimeInterval?) {
        (try await Self.$isBeingCalled.withValue(true) { try await backend.enrolmentChallenge() }, nil)
    }

    func enrol(keyID: String, attestation: Data, challenge: String) async throws -> AttestVerdict {
        try await Self.$isBeingCalled.withValue(true) {
            try await backend.enrol(keyID: keyID, attestation: attestation, challenge: challenge)
        }
    }

    func assertionChallenge() async throws -> String {
        try await Self.$isBeingCalled.withValue(true) { try await backend.assertionChallenge() }
    }
}
