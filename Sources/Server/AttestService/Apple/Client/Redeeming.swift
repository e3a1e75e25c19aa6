import AttestCrypto
import AttestHTTP
package import AttestNetworking
import AttestSupport

package enum Redemption: Equatable, Sendable {
    /// Not yet verified.
    case receipt([UInt8])
    case tooEarly
    /// Apple says in so many words that it has nothing for this key.
    case noData
    /// A 404 without those words, which any web server gives for a path that it lacks.
    case notFound
    /// Apple takes the receipt for damaged, or for one of the other environment.
    case receiptRefused(String)
}

extension AppleClient {
    /// Exchanges a receipt for the next one, which carries the risk metric.
    package func redeem(_ receipt: [UInt8], for call: CallLifetime?) async throws(AppleFailure) -> Redemption {
        // Unlike DeviceCheck, this service takes the token without "Bearer".
        let reply = try await post(
            to: settings.riskOrigin, "/v1/attestationData", scheme: "", type: "text/plain", for: call
        ) { Array(Base64.encode(receipt).utf8) }
        switch reply.status {
        case 200:
            guard let next = Base64.decode(reply.body), !next.isEmpty else { throw AppleFailure(reply) }
            return .receipt(next)
        case 304: return .tooEarly
        case 400: return .receiptRefused(quoted(reply.body, limit: 100))
        case 404: return reply.says("no data") ? .noData : .notFound
        default: throw AppleFailure(reply)
        }
    }
}
