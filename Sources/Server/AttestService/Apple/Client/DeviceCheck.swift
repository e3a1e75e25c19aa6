import AttestHTTP
package import AttestModel
package import AttestNetworking
import AttestSupport
import FoundationEssentials

// A token that Apple refuses is an answer, false or nil. Anything else that goes wrong is thrown.
extension AppleClient {
    private struct Request: Encodable {
        let deviceToken: String
        let transactionId = UUID().uuidString
        let timestamp = Date().unixMilliseconds
        let bit0: Bool?
        let bit1: Bool?
    }

    private struct QueryReply: Decodable {
        let bit0: Bool?
        let bit1: Bool?
        let lastUpdateTime: String
    }

    /// Real ones have about 3,000 characters.
    package static let maxDeviceTokenSize = 16 * 1024

    package func isValid(_ token: String, for call: CallLifetime) async throws(AppleFailure) -> Bool {
        try await isAccepted(ask("validate_device_token", about: token, for: call))
    }

    package func bits(of token: String, for call: CallLifetime) async throws(AppleFailure) -> DeviceBits? {
        guard let reply = try await ask("query_two_bits", about: token, for: call) else { return nil }
        if reply.says("failed to find bit state", "bit state not found") { return DeviceBits() }
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        guard let state = try? decoder.decode(QueryReply.self, from: Data(reply.body)), state.bit0 ?? state.bit1 != nil,
            let month = Month(state.lastUpdateTime)
        else { throw AppleFailure(reply) }
        return DeviceBits(bit0: state.bit0 ?? false, bit1: state.bit1 ?? false, lastUpdate: month)
    }

    /// Both bits are sent, since Apple does not say that it keeps one that is left out.
    package func set(_ bits: DeviceBits, of token: String, for call: CallLifetime) async throws(AppleFailure) -> Bool {
        try await isAccepted(ask("update_two_bits", about: token, setting: bits, for: call))
    }

    /// A proxy's login page also comes with status 200, and must not pass for Apple's empty "yes".
    private func isAccepted(_ reply: HTTPReply?) throws(AppleFailure) -> Bool {
        if let reply, !reply.text.trimmed.isEmpty { throw AppleFailure(reply) }
        return reply != nil
    }

    private func ask(_ operation: String, about token: String, setting bits: DeviceBits? = nil, for call: CallLifetime)
        async throws(AppleFailure) -> HTTPReply?
    {
        guard (1...Self.maxDeviceTokenSize).contains(token.utf8.count) else { return nil }
        let encoder = JSONEncoder()
        encoder.keyEncodingStrategy = .convertToSnakeCase
        encoder.outputFormatting = .withoutEscapingSlashes
        let reply = try await post(
            to: settings.deviceCheckOrigin, "/v1/\(operation)", scheme: "Bearer ", type: "application/json", for: call
        ) { Array((try? encoder.encode(Request(deviceToken: token, bit0: bits?.bit0, bit1: bits?.bit1))) ?? Data()) }
        switch reply.status {
        case 200: return reply
        case 400 where reply.says("device token"): return nil
        case 400 where reply.says("authorization token", "time stamp", "timestamp", "bits"):
            throw .refused("Apple refuses the request (\(quoted(reply.body, limit: 100))); check the key and the clock")
        default: throw AppleFailure(reply)
        }
    }
}

extension HTTPReply {
    func says(_ phrases: String...) -> Bool {
        body.count < 200 && phrases.contains { text.lowercased().contains($0) }
    }
}
