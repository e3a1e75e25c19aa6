package import AttestGRPC
package import AttestModel

package protocol WireDecodable: Sendable {
    init(decoding bytes: [UInt8]) throws(CallFailure)
}

package protocol WireEncodable: Sendable {
    var encoded: [UInt8] { get }
}

/// A domain type that travels as a protobuf message, to the server and from it.
package typealias WireMessage = WireDecodable & WireEncodable

/// A unary method's path and types, for the server and for clients.
package struct RPC<Request: WireDecodable, Response: WireEncodable>: Sendable {
    package let path: String
}

extension RPC where Request: WireEncodable, Response: WireDecodable {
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
    package static let check = RPC<CheckRequest, CheckResponse>(path: "/\(service)/Check")
    package static let linkAccount = RPC<LinkAccountRequest, LinkAccountResponse>(path: "/\(service)/LinkAccount")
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
            case .permissionDenied(let message): Status(.permissionDenied, message)
            case .failedPrecondition(let message): Status(.failedPrecondition, message)
            case .aborted(let message): Status(.aborted, message)
            case .unavailable(let message): Status(.unavailable, message)
            case .overloaded: Status(.unavailable, "the server is overloaded; try again")
            // A caller who cancelled is no longer there to see it.
            case .abandoned: Status(.deadlineExceeded, "the deadline passed")
            }
    }
}
