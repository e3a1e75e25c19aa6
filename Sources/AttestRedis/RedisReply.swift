import CAttestHiredis

package enum RedisReply: Equatable, Sendable {
    case null
    case integer(Int64)
    /// A bulk string or a status such as `OK`.
    case bytes([UInt8])
    case array([RedisReply])
    /// Only inside an array. A command's own error is thrown as a `RedisFailure`.
    case error(String)

    var text: String? {
        if case .bytes(let bytes) = self { String(decoding: bytes, as: UTF8.self) } else { nil }
    }

    /// The `name:value` lines of a reply to INFO.
    package var infoFields: [String: String] {
        (text ?? "").split(whereSeparator: \.isNewline).reduce(into: [:]) { fields, line in
            let parts = line.split(separator: ":", maxSplits: 1)
            if parts.count == 2 { fields[String(parts[0])] = String(parts[1]) }
        }
    }
}

/// Redis refused a command or gave no answer. In the second case, the command may or may not have run.
package struct RedisFailure: Error, Equatable, CustomStringConvertible {
    package let description: String
    let isRefusal: Bool

    init(_ description: String, isRefusal: Bool = false) {
        self.isRefusal = isRefusal
        self.description = description
    }
}

/// hiredis's protocol reader, fed from our own socket.
final class ReplyReader {
    private let reader = redisReaderCreate()

    deinit {
        redisReaderFree(reader)
    }

    /// A failure to take the bytes shows in the next read.
    func feed(_ bytes: UnsafeRawBufferPointer) {
        redisReaderFeed(reader, bytes.baseAddress?.assumingMemoryBound(to: CChar.self), bytes.count)
    }

    /// Returns nil until a whole reply has arrived.
    func next() throws(RedisFailure) -> RedisReply? {
        var reply: UnsafeMutableRawPointer?
        guard redisReaderGetReply(reader, &reply) == REDIS_OK else {
            throw RedisFailure("the peer does not speak the Redis protocol")
        }
        guard let reply else { return nil }
        defer { freeReplyObject(reply) }
        return Self.convert(reply.assumingMemoryBound(to: redisReply.self).pointee)
    }

    private static func convert(_ reply: redisReply) -> RedisReply {
        let text = UnsafeRawBufferPointer(start: reply.str, count: reply.str == nil ? 0 : Int(reply.len))
        return switch reply.type {
        case REDIS_REPLY_STRING, REDIS_REPLY_STATUS: .bytes(Array(text))
        case REDIS_REPLY_INTEGER: .integer(reply.integer)
        case REDIS_REPLY_ERROR: .error(String(decoding: text, as: UTF8.self))
        case REDIS_REPLY_ARRAY:
            .array((0..<Int(reply.elements)).map { reply.element[$0].map { convert($0.pointee) } ?? .null })
        default: .null
        }
    }
}
