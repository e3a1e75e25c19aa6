package import AttestGRPC
package import AttestService

/// A domain type that travels as a protobuf message.
package protocol WireMessage: Sendable {
    init(decoding bytes: [UInt8]) throws(CallFailure)
    var encoded: [UInt8] { get }
}

/// A unary method's path and types, for the server and for clients.
package struct RPC<Request: WireMessage, Response: WireMessage>: Sendable {
    package let path: String

    package func call(_ request: Request, on channel: GRPCChannel) async throws(Status) -> Response {
        try response(from: await channel.call(path, request.encoded))
    }

    package func response(from bytes: [UInt8]) throws(Status) -> Response {
        do {
            return try Response(decoding: bytes)
        } catch {
            throw Status(.internal, "cannot read the response: \(Status(error).message)")
        }
    }
}

package enum AppAttestRPC {
    package static let service = "attestd.v1.AppAttestService"
    package static let challenge = RPC<ChallengeRequest, ChallengeResponse>(path: "/\(service)/Challenge")
    package static let attest = RPC<AttestRequest, AttestResponse>(path: "/\(service)/Attest")
    package static let assert = RPC<AssertRequest, AssertResponse>(path: "/\(service)/Assert")
    package static let evaluate = RPC<EvaluateRequest, EvaluateResponse>(path: "/\(service)/Evaluate")
}

extension Status {
    /// The one mapping from failures to statuses.
    package init(_ failure: CallFailure) {
        self =
            switch failure {
            case .invalidArgument(let message): Status(.invalidArgument, message)
            case .notFound(let message): Status(.notFound, message)
            case .aborted(let message): Status(.aborted, message)
            case .unavailable(let message): Status(.unavailable, message)
            // A caller who cancelled is no longer there to see it.
            case .abandoned: Status(.deadlineExceeded, "the deadline passed")
            }
    }
}
