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

    /// A whole number, as an integer or as text. Dragonfly sends a number that a script has computed as a double,
    /// which this protocol carries as text such as `7` or `7.0`.
    package var wholeNumber: Int64? {
        if case .integer(let number) = self { return number }
        return text.flatMap(Double.init).flatMap(Int64.init(exactly:))
    }

    /// The value that follows `name` in a list of names and values.
    func field(_ name: String) -> RedisReply? {
        guard case .array(let items) = self else { return nil }
        let namePositions = stride(from: 0, to: items.count - 1, by: 2)
        return namePositions.first { items[$0].text == name }.map { items[$0 + 1] }
    }

    /// The `name:value` lines of a reply to INFO.
    package var infoFields: [String: String] {
        (text ?? "").split(whereSeparator: \.isNewline).reduce(into: [:]) { fields, line in
            let parts = line.split(separator: ":", maxSplits: 1)
            if parts.count == 2 { fields[String(parts[0])] = String(parts[1]) }
        }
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
