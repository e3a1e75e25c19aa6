import AttestCrypto
import AttestNetworking
import AttestSupport
import Glibc

@testable import AttestHTTP
@testable import AttestService

/// Sends an input down one connection to a real `HTTPServer`, which must answer each request in it once and in order.
enum HTTPConversation {
    /// The path and the body of a request.
    private typealias Request = [UInt8]

    private static let loop = EventLoop(label: "fuzz.http")
    // It is touched only on the loop.
    nonisolated(unsafe) private static let server = HTTPServer(
        handler: EchoHandler(loop: loop), on: loop, limits: ServerLimits())

    static func exercise(with input: [UInt8]) {
        let requests = readRequests(input, inPiecesOf: max(1, input.count))
        precondition(requests == readRequests(input, inPiecesOf: 7))
        let lines = converse(input).split(separator: .carriageReturn)
        let echoes = lines.filter { $0.starts(with: "\nEcho: ".utf8) }.map {
            String(decoding: $0.suffix(16), as: UTF8.self)
        }
        precondition(echoes == requests.map(fingerprint))
    }

    fileprivate static func fingerprint(of request: [UInt8]) -> String {
        hex(sha256(request).prefix(8))
    }

    /// Returns all that the server sends before it closes the connection.
    private static func converse(_ input: [UInt8]) -> [UInt8] {
        var ends: [Int32] = [0, 0]
        precondition(socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue), 0, &ends) == 0)
        let (client, served) = (ends[0], ends[1])
        defer { close(client) }
        precondition(write(client, input, input.count) == input.count)
        shutdown(client, Int32(SHUT_WR))
        precondition(fcntl(served, F_SETFL, O_NONBLOCK) == 0)
        loop.execute { server.serve(owning: served) }

        var received: [UInt8] = []
        var piece = [UInt8](zeros: 4096)
        while case let count = read(client, &piece, piece.count), count > 0 || (count < 0 && errno == EINTR) {
            received += piece.prefix(max(0, count))
        }
        return received
    }

    /// The whole requests up to the first that ends the connection, which may not depend on how the bytes arrive.
    private static func readRequests(_ input: [UInt8], inPiecesOf size: Int) -> [Request] {
        let reader = RequestReader()
        var requests: [Request] = []
        var current: Request?
        var keepsAlive = true
        var usedSize = 0
        try? input.withUnsafeBytes { bytes in
            for arrived in stride(from: size, to: bytes.count + size, by: size) {
                var rest = UnsafeRawBufferPointer(rebasing: bytes[usedSize..<min(arrived, bytes.count)])
                let sizeBefore = rest.count
                while true {
                    if current == nil {
                        guard keepsAlive, let head = try reader.readHead(from: &rest, certificateNames: []) else {
                            break
                        }
                        keepsAlive = try RequestFraming(of: head).keepsAlive
                        _ = PathMeaning(of: Array(head.path), devicePath: Array("/app-attest/".utf8))
                        current = Array(head.path)
                    } else if reader.isAtEndOfRequest {
                        requests.append(current.take() ?? [])
                    } else {
                        guard let piece = try reader.readPieceOfBody(from: &rest) else { break }
                        current? += piece
                    }
                }
                usedSize += sizeBefore - rest.count
            }
        }
        return requests
    }
}

private struct EchoHandler: HTTPHandler {
    let loop: EventLoop

    func route(_ head: HTTPHead) -> HTTPRouting {
        .accept(Echo(request: Array(head.path), loop: loop))
    }
}

private final class Echo: HTTPExchange {
    let maxBodySize = Int.max
    private var request: [UInt8]
    private let loop: EventLoop

    init(request: [UInt8], loop: EventLoop) {
        self.request = request
        self.loop = loop
    }

    func receive(_ piece: UnsafeRawBufferPointer) {
        request += piece
    }

    /// Some answers come at once, and others after the connection has done with what it has read.
    func answer(for call: CallLifetime, completion: @escaping (HTTPResponse) -> Void) {
        let response = HTTPResponse(204, headers: [("Echo", HTTPConversation.fingerprint(of: request))], body: [])
        if request.count.isMultiple(of: 2) { completion(response) } else { loop.atEndOfTurn { completion(response) } }
    }

    func answerWithoutCapacity(completion: @escaping (HTTPResponse) -> Void) {
        completion(HTTPResponse(503, error: "no capacity"))
    }
}
