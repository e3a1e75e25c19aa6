import AttestNetworking
import AttestSupport

/// The lines of a file of any size, as UTF-8. It reads UTF-8 and UTF-16, and takes LF, CRLF or CR for a line's end.
struct LineReader {
    struct Line {
        let number: Int
        /// Cut short if it is too long.
        let bytes: [UInt8]

        var isTooLong: Bool {
            bytes.count > maxLength
        }
    }

    static let maxLength = 256 * 1024

    private let read: () throws(SystemFailure) -> [UInt8]
    private var transcoder: UTF16Transcoder?
    private var isAtStart = true
    private var unread: ArraySlice<UInt8> = []
    private var endedWithCR = false
    private var count = 0
    private var returned: [Line] = []

    /// `read` gives the next bytes, and none at the end.
    init(_ read: @escaping () throws(SystemFailure) -> [UInt8]) {
        self.read = read
    }

    mutating func next() throws(SystemFailure) -> Line? {
        if let line = returned.popLast() { return line }
        var bytes: [UInt8] = []
        while try refill() {
            if endedWithCR, unread.first == .lineFeed { unread.removeFirst() }
            let piece = unread.prefix { $0 != .lineFeed && $0 != .carriageReturn }
            bytes += piece.prefix(Self.maxLength + 1 - bytes.count)
            unread = unread[piece.endIndex...]
            let end = unread.popFirst()
            endedWithCR = end == .carriageReturn
            if end != nil { return line(bytes) }
        }
        return bytes.isEmpty ? nil : line(bytes)
    }

    /// Makes these lines the next ones to be read, in this order.
    mutating func giveBack(_ lines: some BidirectionalCollection<Line>) {
        returned += lines.reversed()
    }

    private mutating func line(_ bytes: [UInt8]) -> Line {
        count += 1
        // On any line, since files that were joined each bring their own byte order mark.
        return Line(
            number: count,
            bytes: bytes.starts(with: Files.utf8Mark) ? Array(bytes.dropFirst(Files.utf8Mark.count)) : bytes)
    }

    private mutating func refill() throws(SystemFailure) -> Bool {
        while unread.isEmpty {
            var bytes = try read()
            guard !bytes.isEmpty else { return false }
            if isAtStart {
                if bytes.count == 1 { bytes += try read() }
                transcoder = UTF16Transcoder(forFileStarting: bytes)
                isAtStart = false
            }
            unread = (transcoder?.utf8(from: bytes) ?? bytes)[...]
        }
        return true
    }
}

/// The standard library does the decoding. This only keeps it from seeing half of a character, since a file of any size
/// comes in chunks.
private struct UTF16Transcoder {
    private let highByte: Int
    private var leftOver: [UInt8] = []

    /// By its byte order mark, or by the zero in its first letter.
    init?(forFileStarting bytes: [UInt8]) {
        guard bytes.count >= 2 else { return nil }
        switch (bytes[0], bytes[1]) {
        case (0xFF, 0xFE), (1..., 0): highByte = 1
        case (0xFE, 0xFF), (0, 1...): highByte = 0
        default: return nil
        }
    }

    mutating func utf8(from chunk: [UInt8]) -> [UInt8] {
        let bytes = leftOver + chunk
        var units = stride(from: 0, to: bytes.count - 1, by: 2).map {
            UInt16(bytes[$0 + highByte]) << 8 | UInt16(bytes[$0 + 1 - highByte])
        }
        if units.last.map(UTF16.isLeadSurrogate) == true { units.removeLast() }
        leftOver = Array(bytes[(units.count * 2)...])
        return Array(String(decoding: units, as: UTF16.self).utf8)
    }
}
