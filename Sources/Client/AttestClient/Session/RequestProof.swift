#if canImport(FoundationNetworking)
    import Foundation
    public import FoundationNetworking
#else
    public import Foundation
#endif

/// What one attempt at a request needs from an `AttestedSession`, for an app that sends it with another library.
public struct RequestProof: Sendable {
    /// A request that cannot have the proof that was asked for.
    public struct Unprovable: Error, CustomStringConvertible {
        /// What is wrong with it.
        public let description: String
    }

    /// Add these to the request, and send it at once. Do not let them follow a redirect to another origin.
    public let headers: [String: String]

    let request: URLRequest
    let kind: AttestedSession.ProofKind
    /// Nil if the request goes without one.
    let proof: Prover.Proof?
    let retries: RetryPolicy
}

extension AttestedSession {
    /// The headers for a request that another HTTP library will send. Then call `finish`, or `abandon`.
    public func proof(for request: URLRequest, kind: ProofKind = .token, isSafeToRepeat: Bool = false) async throws
        -> RequestProof
    {
        if let refusal { throw refusal }
        guard request.url?.origin == origin else {
            throw RequestProof.Unprovable(
                description: "proofs go only to \(origin), and this request is for another origin")
        }
        guard kind == .token || request.httpBodyStream == nil else {
            throw RequestProof.Unprovable(
                description:
                    "an assertion covers the body, and a stream can be read only once: use httpBody, or upload(for:fromFile:)"
            )
        }
        let proof = try await makeProof(of: kind, for: request)
        if proof == nil { keeper.report(.sentWithoutProof) }
        let headers = await headers(with: proof)
        let retries = RetryPolicy(
            isSafeToRepeat: isSafeToRepeat || SignedRequest.isIdempotent(request.method), clock: prover.clock)
        return RequestProof(headers: headers, request: request, kind: kind, proof: proof, retries: retries)
    }

    /// Takes the headers of the response. Returns another proof if the request should be sent again with that.
    public func finish(_ proof: RequestProof, responseHeaders: [String: String]) async throws -> RequestProof? {
        let outcome = ProofOutcome { wanted in
            responseHeaders.first { name, _ in name.lowercased() == wanted.lowercased() }?.value
        }
        return try await finish(proof, outcome: outcome)
    }

    /// Says that the request got no response. Until then, it may hold up other signed requests for a minute, or longer if it is an upload.
    public func abandon(_ proof: RequestProof) async {
        if let sent = proof.proof { await prover.settle(sent, outcome: nil) }
    }

    func finish(_ attempt: RequestProof, outcome: ProofOutcome) async throws -> RequestProof? {
        if let sent = attempt.proof { await prover.settle(sent, outcome: outcome) }
        if outcome.advice == .signRequest { rememberToSign(attempt.request) }
        if outcome.isOverQuota { keeper.report(.quotaExceeded) }
        guard outcome.isDenied else { return nil }
        keeper.report(.denied)

        var retries = attempt.retries
        guard let next = try await cure(for: attempt, deniedWith: outcome, within: &retries) else {
            let wait = await keeper.waitAfterDenial(outcome, hadProof: attempt.proof != nil)
            keeper.report(wait == nil ? .refused : .deniedForNow)
            return nil
        }
        keeper.report(.sentAgain)
        return RequestProof(
            headers: await headers(with: next), request: attempt.request, kind: attempt.kind, proof: next,
            retries: retries)
    }

    /// The proof with which a denied request goes again, if it may and can.
    private func cure(for attempt: RequestProof, deniedWith outcome: ProofOutcome, within retries: inout RetryPolicy)
        async throws -> Prover.Proof?
    {
        let canBeSentAgain = attempt.request.httpBodyStream == nil
        guard let sent = attempt.proof else {
            // A stream cannot go again, but the app's next request is then served.
            guard retries.allowAnotherWithProof(), try await prover.hurry(), canBeSentAgain else { return nil }
            return try await makeProof(of: attempt.kind, for: attempt.request)
        }
        guard canBeSentAgain, try await retries.allowAnother(after: outcome) else { return nil }
        guard let next = try await makeProof(of: attempt.kind, for: attempt.request) else { return nil }
        if outcome.advice == .newKey, next.keyID == sent.keyID {
            await prover.settle(next, outcome: nil)
            return nil
        }
        return next
    }

    private func makeProof(of kind: ProofKind, for request: URLRequest) async throws -> Prover.Proof? {
        guard keeper.device.isSupported else { return nil }
        let timeout = Timeout(seconds: prover.timeoutSeconds)
        if kind == .token, !mustSign(request), let token = try await prover.token(timeout: timeout) { return token }
        // In an outage no token is sold, and `fail_open` then serves a request that is signed but not one without a proof.
        guard request.httpBodyStream == nil else { return nil }
        let signed = try SignedRequest(method: request.method, path: request.target, body: request.httpBody ?? Data())
        return try await prover.assertion(over: signed, timeout: timeout)
    }

    private func headers(with proof: Prover.Proof?) async -> [String: String] {
        let absence = keeper.device.isSupported ? [:] : ["App-Attest-Unsupported": "1"]
        var headers = await identity().merging(proof?.headers ?? absence) { _, own in own }
        if proof?.skipsCaches == true { headers["Cache-Control"] = "no-cache" }
        return headers
    }
}
