import AttestAPI
import AttestGRPC
import AttestHTTP
import AttestModel
import AttestNetworking
import AttestService
import Dispatch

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
    /// JSON of this size takes the loop less than a millisecond.
    private static let mostToTranscodeOnTheLoop = 16 * 1024
    /// Larger messages take turns here, since one of them can take a tenth of a second.
    private static let transcodingQueue = DispatchQueue(label: "attestd.transcoding")

    let maxBodySize = maxMessageSize

    private let call: Call
    private let handler: Route.Handler
    private let budget: Budget
    private let loop: EventLoop
    private var body: [UInt8] = []
    private var isOutOfRoom = false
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

    var answerToLargerBody: HTTPResponse {
        HTTPResponse(Self.tooLarge)
    }

    func receive(_ piece: UnsafeRawBufferPointer) {
        if !isOutOfRoom, budget.take(piece.count) { body += piece } else { isOutOfRoom = true }
    }

    func answer(for connection: CallLifetime, completion: @escaping (HTTPResponse) -> Void) {
        guard !isOutOfRoom else { return answerWithoutCapacity(completion: completion) }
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
        loop.spawn { [self, lifetime] in
            let response = await response(within: lifetime)
            deadlineAlarm = nil
            conclude(with: response)
        }
    }

    func answerWithoutCapacity(completion: @escaping (HTTPResponse) -> Void) {
        completion(HTTPResponse(Status(CallFailure.overloaded)))
    }

    private func response(within lifetime: CallLifetime) async -> HTTPResponse {
        do throws(Status) {
            // A small body with gzip may unpack to the largest message.
            let size = call.isGzipped ? Self.maxMessageSize : body.count
            let request = try await transcoding(size) { [call, body] in
                Result { () throws(Status) in try Self.message(of: call, in: body, within: lifetime) }
            }.get()
            let answer = Promise<Result<[UInt8], CallFailure>>()
            handler(request, CallContext(caller: call.caller, peer: call.peer, lifetime: lifetime), answer.fulfill)
            let message = try await answer.value.mapError { Status($0) }.get()
            return await transcoding(message.count) { [call] in Self.response(to: call, carrying: message) }
        } catch {
            return HTTPResponse(error)
        }
    }

    private func transcoding<Value: Sendable>(_ size: Int, _ work: @escaping @Sendable () -> Value) async -> Value {
        guard size > Self.mostToTranscodeOnTheLoop else { return work() }
        return await withCheckedContinuation { continuation in
            Self.transcodingQueue.async { continuation.resume(returning: work()) }
        }
    }

    private static func message(of call: Call, in body: [UInt8], within lifetime: CallLifetime) throws(Status)
        -> [UInt8]
    {
        guard !lifetime.isOver else { throw Status(CallFailure.abandoned) }
        let content = call.isGzipped && !body.isEmpty ? try unpacked(body) : body
        guard call.codec == .json, let type = Transcoder.types(ofMethod: call.path)?.request else { return content }
        do {
            return try Transcoder.message(ofType: type, fromJSON: content)
        } catch {
            throw Status(error)
        }
    }

    private static func unpacked(_ body: [UInt8]) throws(Status) -> [UInt8] {
        do {
            return try gunzipped(body, atMost: maxMessageSize)
        } catch {
            throw error == .tooLarge ? tooLarge : Status(.invalidArgument, "the body is not valid gzip")
        }
    }

    private static func response(to call: Call, carrying message: [UInt8]) -> HTTPResponse {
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
