package import AttestModel
import CAttestMessages

package enum HealthRPC {
    package static let service = "grpc.health.v1.Health"
    package static let check = RPC<HealthRequest, ServingStatus>(path: "/\(service)/Check")
    package static let watchPath = "/\(service)/Watch"
}

package struct HealthRequest: WireMessage {
    /// Empty for the server as a whole.
    package let service: String

    package init(service: String) {
        self.service = service
    }

    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        service = try Grpc__Health__V1__HealthCheckRequest.decode(bytes) { $0.service.name }
    }

    package var encoded: [UInt8] {
        Grpc__Health__V1__HealthCheckRequest.encode { wire, arena in wire.service = arena.bytes(service) }
    }
}

/// The raw values are those of `HealthCheckResponse.ServingStatus`.
package enum ServingStatus: UInt32, WireMessage {
    case unknown, serving, notServing, serviceUnknown

    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self =
            Self(rawValue: try Grpc__Health__V1__HealthCheckResponse.decode(bytes) { $0.status.rawValue }) ?? .unknown
    }

    package var encoded: [UInt8] {
        Grpc__Health__V1__HealthCheckResponse.encode { wire, _ in wire.status.rawValue = rawValue }
    }
}
