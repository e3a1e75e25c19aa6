import AttestCrypto
import AttestHTTP
import AttestSupport
import FoundationEssentials

/// A DeviceCheck token that `AppleStandIn` accepts: the base64 of `device:` and a name.
package func simulatedDeviceToken(of name: String) -> String {
    Base64.encode(Array("device:\(name)".utf8))
}

/// The stand-in's bits, which last as long as it does.
final class SimulatedDeviceCheck: Sendable {
    private struct Request: Decodable {
        let deviceToken: String?
        let transactionId: String?
        let timestamp: Double?
        let bit0: Bool?
        let bit1: Bool?
    }

    private struct State {
        var queryReplies: [[UInt8]: String] = [:]
        var recentTransactions: Set<String> = []
    }

    private let state = Locked(State())

    func answer(_ http: HTTPRequest, at now: Date) -> HTTPReply {
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        guard let request = try? decoder.decode(Request.self, from: Data(http.body)) else {
            return HTTPReply(400, "Bad Payload")
        }
        guard let time = request.timestamp, abs(time - Double(now.unixMilliseconds)) <= 60_000 else {
            return HTTPReply(400, "Missing or incorrectly formatted time stamp")
        }
        return state.withLock { state in
            if state.recentTransactions.count >= 100_000 { state.recentTransactions = [] }
            guard let id = request.transactionId, !state.recentTransactions.contains(id) else {
                return HTTPReply(400, "Missing or repeated transaction identifier")
            }
            state.recentTransactions.insert(id)
            guard let device = Base64.decode(Array((request.deviceToken ?? "").utf8)),
                device.starts(with: "device:".utf8)
            else { return HTTPReply(400, "Missing or incorrectly formatted device token payload") }
            switch http.path {
            case "/v1/validate_device_token":
                return HTTPReply(200)
            case "/v1/query_two_bits":
                return HTTPReply(200, state.queryReplies[device] ?? "Failed to find bit state")
            case "/v1/update_two_bits":
                guard request.bit0 ?? request.bit1 != nil else {
                    return HTTPReply(400, "Missing or incorrectly formatted bits")
                }
                // Apple does not promise to keep a bit that is left out, so this does not.
                let bit0 = request.bit0 ?? false
                let bit1 = request.bit1 ?? false
                let month = now.rfc3339.prefix(7)
                state.queryReplies[device] = #"{"bit0":\#(bit0),"bit1":\#(bit1),"last_update_time":"\#(month)"}"#
                return HTTPReply(200)
            default:
                return HTTPReply(404)
            }
        }
    }
}
