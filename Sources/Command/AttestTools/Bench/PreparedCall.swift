import AttestAPI
import AttestGRPC
import AttestModel
import AttestSupport

/// A call that is signed and encoded, with the answer that it must get.
struct PreparedCall: Sendable {
    enum Expectation {
        case verified(counter: UInt32)
        case refused(Reason)
        case attestation(Reason)
        /// A `Check` that is verified and served.
        case served
    }

    enum Ending {
        case answered
        /// The server refused it for want of room.
        case shed
        case wrong(any Error)
    }

    /// Calls in one line are made one after another, so that a key's counters arrive in order.
    let line: Int
    var challengeRequest: [UInt8]?
    let request: [UInt8]
    let expectation: Expectation

    private var path: String {
        switch expectation {
        case .verified, .refused: AppAttestRPC.assert.path
        case .attestation: AppAttestRPC.attest.path
        case .served: AppAttestRPC.check.path
        }
    }

    func start(on channel: GRPCChannel, completion: @escaping (Ending) -> Void) {
        guard let challengeRequest else { return startProof(on: channel, completion: completion) }
        channel.start(AppAttestRPC.challenge.path, challengeRequest) { outcome in
            let ending = Self.ending(of: outcome, checkedBy: Self.checkChallenge)
            if case .answered = ending { startProof(on: channel, completion: completion) } else { completion(ending) }
        }
    }

    private func startProof(on channel: GRPCChannel, completion: @escaping (Ending) -> Void) {
        channel.start(path, request) { [expectation] in completion(Self.ending(of: $0, checkedBy: expectation.check)) }
    }

    private static func ending(of outcome: Result<[UInt8], Status>, checkedBy check: ([UInt8]) throws -> Void) -> Ending
    {
        switch outcome {
        case .failure(let status):
            let wasShed = status.code == .unavailable && status.message.hasSuffix("try again")
            return wasShed ? .shed : .wrong(status)
        case .success(let answer):
            do {
                try check(answer)
                return .answered
            } catch is Overloaded {
                return .shed
            } catch {
                return .wrong(error)
            }
        }
    }

    private static func checkChallenge(_ answer: [UInt8]) throws {
        guard try ChallengeResponse(decoding: answer).challenge != nil else {
            throw ToolFailure("a challenge was refused")
        }
    }
}

/// A `Check` that the server had no capacity for.
private struct Overloaded: Error {}

extension PreparedCall.Expectation {
    fileprivate func check(_ answer: [UInt8]) throws {
        switch self {
        case .verified(let counter):
            let response = try AppAttestRPC.assert.response(from: answer)
            try response.verdict.check(is: .ok, for: "an assertion")
            guard response.counter == counter else {
                throw ToolFailure("an assertion with counter \(counter) was answered with \(response.counter)")
            }
        case .refused(let reason):
            try AppAttestRPC.assert.response(from: answer).verdict.check(is: reason, for: "a forgery")
        case .attestation(let reason):
            try AppAttestRPC.attest.response(from: answer).verdict.check(is: reason, for: "an attestation")
        case .served:
            guard let verdict = try AppAttestRPC.check.response(from: answer).verdict else {
                throw ToolFailure("a request was answered without a verdict")
            }
            if verdict.reason == .overloaded { throw Overloaded() }
            try verdict.check(is: .ok, for: "a request")
        }
    }
}

extension Verdict {
    fileprivate func check(is expected: Reason, for proof: String) throws(ToolFailure) {
        guard reason != expected || (isVerified && !allow) else { return }
        let outcome = isVerified ? "verified" : "refused with \(reason.name)"
        throw ToolFailure("\(proof) was \(outcome), and \(expected.name) was expected: \(escaped(detail))")
    }
}
