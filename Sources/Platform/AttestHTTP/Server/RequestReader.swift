import AttestSupport
import CAttestHTTP
import Glibc

/// Cuts one connection's bytes into heads and pieces of bodies. It touches no socket, and keeps no bytes.
///
/// Each method consumes what it has understood of `input`. What is left must come again, with more bytes behind it.
final class RequestReader {
    /// For a head, and for the framing between two chunks. nginx lets 32 KiB of a device's headers through, and those
    /// must get a verdict.
    static let maxHeadSize = 64 * 1024

    private let parser = attest_http_parser_new()
    /// How much of an unfinished head has been searched for its end, so that a trickle costs no more than one read.
    private var searchedSize = 0

    deinit {
        attest_http_parser_free(parser)
    }

    /// Whether the request whose head was read last has ended.
    var isAtEndOfRequest: Bool {
        attest_http_is_done(parser)
    }

    /// Returns nil if the head is not yet whole.
    func readHead(from input: inout UnsafeRawBufferPointer, certificateNames: [[UInt8]]) throws(MalformedRequest)
        -> HTTPHead?
    {
        // RFC 9112, 2.2, lets empty lines come before a request.
        input = UnsafeRawBufferPointer(rebasing: input.drop { $0 == .carriageReturn || $0 == .lineFeed })
        guard let size = sizeOfHead(in: UnsafeRawBufferPointer(rebasing: input.prefix(Self.maxHeadSize))) else {
            guard input.count < Self.maxHeadSize else {
                throw MalformedRequest("the headers are over the limit of \(Self.maxHeadSize) bytes", status: 431)
            }
            return nil
        }
        var parsed = attest_http_head()
        let bytes = attest_http_text(UnsafeRawBufferPointer(rebasing: input[..<size]))
        guard attest_http_read_head(parser, bytes, &parsed) else { throw problem }
        input = UnsafeRawBufferPointer(rebasing: input[size...])
        return HTTPHead(certificateNames: certificateNames, parsed: parsed)
    }

    /// Returns nil if more bytes are needed. A piece is empty where only framing was read.
    func readPieceOfBody(from input: inout UnsafeRawBufferPointer) throws(MalformedRequest) -> UnsafeRawBufferPointer? {
        guard !input.isEmpty else { return nil }
        var piece = attest_http_text()
        let used = attest_http_read_body(parser, attest_http_text(input), &piece)
        guard used >= 0 else { throw problem }
        guard used > 0 else {
            guard input.count < Self.maxHeadSize else { throw MalformedRequest("a chunk's framing is too long") }
            return nil
        }
        input = UnsafeRawBufferPointer(rebasing: input[used...])
        return piece.bytes
    }

    private var problem: MalformedRequest {
        MalformedRequest("the request is not valid HTTP/1.1: \(String(cString: attest_http_problem(parser)))")
    }

    /// Up to and with the first empty line. A bare line feed ends a line here, so that the parser can refuse it at once.
    private func sizeOfHead(in input: UnsafeRawBufferPointer) -> Int? {
        guard let start = input.baseAddress else { return nil }
        var position = searchedSize
        while let found = memchr(start + position, Int32(UInt8.lineFeed), input.count - position) {
            position = UnsafeRawPointer(found) - start + 1
            let before = input[..<(position - 1)]
            let endOfLastLine = before.last == .carriageReturn ? before.dropLast().last : before.last
            if endOfLastLine == .lineFeed {
                searchedSize = 0
                return position
            }
        }
        searchedSize = input.count
        return nil
    }
}
