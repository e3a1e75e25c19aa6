import AttestSupport

/// A message on the wire is a compression flag, a four-byte length and that many bytes.
struct MessageDeframer {
    static let maxMessageSize = 4 << 20
    static let prefixSize = 5

    private var prefix: UInt64 = 0
    private var prefixBytesSeen = 0
    private var body: [UInt8] = []
    private var bodySize = 0
    private var skimmer: (any RequestSkimmer)?

    var isBetweenMessages: Bool {
        prefixBytesSeen == 0
    }

    /// The message goes to the skimmer from its first byte on, and `next` returns an empty one in its place.
    mutating func divert(to skimmer: any RequestSkimmer) {
        body.withUnsafeBytes(skimmer.read)
        body = []
        self.skimmer = skimmer
    }

    /// Consumes `input` up to the end of the next message, and returns that message if it is now whole.
    mutating func next(from input: inout UnsafeRawBufferPointer) throws(Status) -> [UInt8]? {
        while prefixBytesSeen < Self.prefixSize {
            guard let byte = input.first else { return nil }
            input = UnsafeRawBufferPointer(rebasing: input.dropFirst())
            prefix = prefix << 8 | UInt64(byte)
            prefixBytesSeen += 1
        }
        let missing = try checkedLength() - bodySize
        let piece = UnsafeRawBufferPointer(rebasing: input.prefix(missing))
        bodySize += piece.count
        // The buffer grows with what arrives, so a length that is only claimed costs nothing.
        if let skimmer { skimmer.read(piece) } else { body.append(contentsOf: piece) }
        guard input.count >= missing else {
            input = UnsafeRawBufferPointer(start: nil, count: 0)
            return nil
        }
        input = UnsafeRawBufferPointer(rebasing: input.dropFirst(missing))
        defer { self = MessageDeframer() }
        return body
    }

    private func checkedLength() throws(Status) -> Int {
        let flag = prefix >> 32
        let length = Int(prefix & 0xFFFF_FFFF)
        guard flag != 1 else { throw Status(.unimplemented, "compressed messages are not supported") }
        guard flag == 0 else { throw Status(.internal, "a message has the unknown compression flag \(flag)") }
        guard length <= Self.maxMessageSize else {
            throw Status(.resourceExhausted, "a message of \(length) bytes is over the limit of \(Self.maxMessageSize)")
        }
        return length
    }
}

/// Framed messages that wait for HTTP/2's flow control.
struct OutgoingMessages {
    private var bytes: [UInt8] = []
    private var sent = 0

    var count: Int {
        bytes.count - sent
    }

    mutating func append(_ message: [UInt8]) {
        if bytes.isEmpty { bytes.reserveCapacity(message.count + MessageDeframer.prefixSize) }
        // The first of the prefix's bytes is the compression flag, which this leaves at 0.
        bytes.append(bigEndian: UInt64(message.count), width: MessageDeframer.prefixSize)
        bytes += message
    }

    /// Returns how many bytes it moved.
    mutating func move(into buffer: UnsafeMutableRawBufferPointer) -> Int {
        let moved = min(count, buffer.count)
        bytes[sent..<sent + moved].withUnsafeBytes(buffer.copyMemory)
        sent += moved
        if sent >= count {
            bytes.removeFirst(sent)
            if bytes.isEmpty { bytes = [] }
            sent = 0
        }
        return moved
    }
}
