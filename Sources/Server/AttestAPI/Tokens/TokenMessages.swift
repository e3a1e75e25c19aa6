package import AttestModel
import CAttestMessages
import FoundationEssentials

package enum TokenRPC {
    package static let service = "attestd.v1.TokenService"
    package static let issue = RPC<IssueTokenRequest, IssueTokenResponse>(path: "/\(service)/IssueToken")
}

extension IssueTokenRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__IssueTokenRequest.decode(bytes) { (wire) throws(CallFailure) in
            IssueTokenRequest(app: wire.app.name, subject: try Subject(wire.subject), provider: wire.provider.name)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__IssueTokenRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject.bytes)
            wire.provider = arena.bytes(provider)
        }
    }
}

extension IssueTokenResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__IssueTokenResponse.decode(bytes) { wire in
            IssueTokenResponse(token: wire.expires_at.map { Token(text: wire.token.text, expiresAt: $0.pointee.date) })
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__IssueTokenResponse.encode { wire, arena in
            wire.reason.rawValue = (token == nil ? Reason.subjectBlocked : .ok).rawValue
            wire.token = arena.bytes(token?.text ?? "")
            wire.expires_at = arena.timestamp(token?.expiresAt)
        }
    }
}
