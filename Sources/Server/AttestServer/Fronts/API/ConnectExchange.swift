import AttestAPI
import AttestGRPC
import AttestHTTP
import AttestModel
import AttestNetworking
import AttestService

/// One caller's call on the JSON API. It keeps the body, within the lane's budget, and hands the message to its route.
final class ConnectExchange: HTTPExchange {
    struct Call {
        let path: String
        let codec: ConnectCodec
        let caller: Caller
        let peer: Endpoint?
        let isGzipped: Bool
        let timeout: Duration?
    }

    private static let maxMessageSize = 4 << 20
    private static let tooLarge = Status(.resourceExhausted, "the message is larger than \(maxMessageSize) bytes")

    /// A body that is somewhat too large is read on, so that its caller gets an error that Connect knows.
    let maxBodySize = 4 * maxMessageSize

    private let call: Call
    private let handler: Route.Handler
    private let budget: Budget
    private let loop: EventLoop
    private var body: [UInt8] = []
    private var refusal: Status?
    private var deadlineAlarm: Alarm?

    init(_ call: Call, to handler: @escaping Route.Handler, on front: APIFront) {
        self.call = call
        self.handler = handler
        budget = front.bodyBytes
        loop = front.loop
    }

    deinit {
        budget.giveBack(body.count)
    }

    func receive(_ piece: UnsafeRawBufferPointer) {
        guard refusal == nil else { return }
        if body.count + piece.count > Self.maxMessageSize {
            refusal = Self.tooLarge
        } else if budget.take(piece.count) {
            body += piece
        } else {
            refusal = Status(CallFailure.overloaded)
        }
    }

    func answer(for connection: CallLifetime, completion: @escaping (HTTPResponse) -> Void) {
        let request: [UInt8]
        do {
            request = try message()
        } catch {
            return completion(HTTPResponse(error))
        }
        var isAnswered = false
        func conclude(with response: HTTPResponse) {
            guard !isAnswered else { return }
            isAnswered = true
            completion(response)
        }
        var lifetime = connection
        if let timeout = call.timeout {
            lifetime = CallLifetime(deadline: .now + timeout)
            deadlineAlarm = Alarm(on: loop) { conclude(with: HTTPResponse(Status(CallFailure.abandoned))) }
            deadlineAlarm?.ring(by: .now + timeout)
        }
        handler(request, CallContext(caller: call.caller, peer: call.peer, lifetime: lifetime)) { [self] result in
            deadlineAlarm = nil
            switch result {
            case .success(let message): conclude(with: response(carrying: message))
            case .failure(let failure): conclude(with: HTTPResponse(Status(failure)))
            }
        }
    }

    func answerWithoutCapacity(completion: @escaping (HTTPResponse) -> Void) {
        completion(HTTPResponse(Status(CallFailure.overloaded)))
    }

    private func message() throws(Status) -> [UInt8] {
        if let refusal { throw refusal }
        let content = try unpackedBody()
        guard call.codec == .json, let type = Transcoder.types(ofMethod: call.path)?.request else { return content }
        do {
            return try Transcoder.message(ofType: type, fromJSON: content)
        } catch {
            throw Status(error)
        }
    }

    private func unpackedBody() throws(Status) -> [UInt8] {
        guard call.isGzipped, !body.isEmpty else { return body }
        do {
            return try gunzipped(body, atMost: Self.maxMessageSize)
        } catch {
            throw error == .tooLarge ? Self.tooLarge : Status(.invalidArgument, "the body is not valid gzip")
        }
    }

    private func response(carrying message: [UInt8]) -> HTTPResponse {
        var content = message
        if call.codec == .json, let type = Transcoder.types(ofMethod: call.path)?.response {
            content = Transcoder.json(ofMessage: message, ofType: type)
        }
        let headers = [
            ("Content-Type", call.codec.rawValue), ("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff"),
        ]
        return HTTPResponse(200, headers: headers, body: content)
    }
}
