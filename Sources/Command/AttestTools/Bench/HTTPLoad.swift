import AttestGRPC
import AttestModel
import AttestNetworking
import AttestSupport
import AttestVerifier

/// Asks the HTTP front about requests as a gateway does, with a kept connection for each call in flight.
///
/// It reads no more of HTTP than attestd's own answers need. libcurl would take more CPU from the machine than the
/// server that is being measured.
final class HTTPLoad {
    typealias Completion = (PreparedCall.Ending) -> Void

    /// A lane of the server takes a few more.
    private static let maxConnections = 2000
    private static let timeout = Duration.seconds(30)

    private let address: ServerAddress
    private let loop: EventLoop
    private var all: [Connection] = []
    private var idle: [Connection] = []
    private var busyCount = 0
    private var waiting: ArraySlice<(question: [UInt8], completion: Completion)> = []

    init(to address: ServerAddress, on loop: EventLoop) {
        self.address = address
        self.loop = loop
        _ = raiseDescriptorLimit()
        makeRoomForDescriptors(2 * Self.maxConnections)
    }

    static func question(about request: CheckRequest, callerToken: String?) -> [UInt8] {
        let body = if case .whole(let bytes) = request.http.body { bytes } else { [UInt8]() }
        var fields = request.headers.fields
        fields.append(("X-Forwarded-Method", request.http.method))
        fields.append(("X-Forwarded-Uri", request.http.path))
        fields.append(("Content-Length", Array("\(body.count)".utf8)))
        if let callerToken { fields.append(("Attestd-Caller", Array(callerToken.utf8))) }
        var text = Array("POST /v1/\(request.app)/check/\(request.action) HTTP/1.1\r\nHost: attestd\r\n".utf8)
        for (name, value) in fields {
            text += "\(name): ".utf8
            text += value
            text += "\r\n".utf8
        }
        return text + "\r\n".utf8 + body
    }

    /// Any answer but a verified request, or a refusal for want of room, is wrong.
    func ask(_ question: [UInt8], completion: @escaping Completion) {
        guard busyCount < Self.maxConnections else { return waiting.append((question, completion)) }
        busyCount += 1
        while let connection = idle.popLast() {
            if connection.isOpen { return ask(question, on: connection, completion: completion) }
        }
        loop.spawn { [self] in
            do {
                ask(question, on: try await connect(), completion: completion)
            } catch {
                end(with: .wrong(error), completion)
            }
        }
    }

    func close() {
        for connection in all { connection.socket.close(because: "the benchmark is over") }
    }

    private func ask(_ question: [UInt8], on connection: Connection, completion: @escaping Completion) {
        connection.exchange(question) { [self] outcome in
            switch outcome {
            case .success(let answer):
                if !answer.isLast { idle.append(connection) }
                end(with: answer.ending, completion)
            case .failure(let failure):
                end(with: .wrong(failure), completion)
            }
        }
    }

    private func end(with ending: PreparedCall.Ending, _ completion: Completion) {
        busyCount -= 1
        if let next = waiting.popFirst() { ask(next.question, completion: next.completion) }
        completion(ending)
    }

    private func connect() async throws -> Connection {
        let descriptor = try await loop.dial(address.endpoint, timeout: Self.timeout)
        let tls = address.tls.map { TLSSession($0, to: address.endpoint) }
        let connection = Connection(Socket(owning: descriptor, on: loop, tls: tls, readsWhileBackedUp: true))
        all.append(connection)
        return connection
    }
}

private final class Connection: SocketDelegate {
    let socket: Socket
    private(set) var isOpen = true
    private var received: [UInt8] = []
    private var completion: ((Result<Answer, ToolFailure>) -> Void)?

    init(_ socket: Socket) {
        self.socket = socket
        socket.deliver(to: self)
    }

    func exchange(_ question: [UInt8], completion: @escaping (Result<Answer, ToolFailure>) -> Void) {
        self.completion = completion
        question.withUnsafeBytes(socket.write)
    }

    func socketReceived(_ bytes: UnsafeRawBufferPointer) {
        received += bytes
        guard let answer = Answer(ifWhole: received) else { return }
        received = []
        completion.take()?(.success(answer))
    }

    func socketDrained() {}

    func socketClosed(because cause: String) {
        isOpen = false
        completion.take()?(.failure(ToolFailure("the HTTP front gave no answer: \(cause)")))
    }
}

private struct Answer {
    private static let endOfHead = Array("\r\n\r\n".utf8)
    private static let lengthField = Array("\r\nContent-Length: ".utf8)
    private static let verifiedField = Array("\r\nAttestd-Verified: true\r\n".utf8)
    private static let closeField = Array("\r\nConnection: close\r\n".utf8)
    private static let retryField = Array("\r\nApp-Attest-Action: RETRY_LATER\r\n".utf8)

    private let bytes: [UInt8]

    init?(ifWhole bytes: [UInt8]) {
        guard let headSize = bytes.offset(of: Self.endOfHead) else { return nil }
        let digits = bytes.offset(of: Self.lengthField).map {
            bytes[($0 + Self.lengthField.count)...].prefix(while: \.isDigit)
        }
        let bodySize = digits.flatMap { Int(String(decoding: $0, as: UTF8.self)) } ?? 0
        guard bytes.count - headSize - Self.endOfHead.count >= bodySize else { return nil }
        self.bytes = bytes
    }

    var ending: PreparedCall.Ending {
        if bytes.starts(with: "HTTP/1.1 204".utf8), bytes.offset(of: Self.verifiedField) != nil { return .answered }
        if bytes.offset(of: Self.retryField) != nil { return .shed }
        return .wrong(ToolFailure("a request was not verified: \(quoted(bytes, limit: 400))"))
    }

    var isLast: Bool {
        bytes.offset(of: Self.closeField) != nil
    }
}
