import AttestNetworking
import AttestSupport

/// The client's side of one unary call.
final class ClientCall: HTTP2Stream {
    /// It gets nil if the call was never served.
    typealias Completion = (Result<[UInt8], Status>?) -> Void

    let giveUpAt: Moment
    /// The server has promised that it did nothing with it, as after a GOAWAY, so it may be sent again.
    var wasNeverServed = false

    private var completion: Completion?
    private var outgoing = OutgoingMessages()
    private var deframer = MessageDeframer()
    private var response: [UInt8]?
    private var code: Status.Code?
    private var message = ""

    init(_ request: [UInt8], giveUpAt: Moment, completion: @escaping Completion) {
        self.completion = completion
        self.giveUpAt = giveUpAt
        outgoing.append(request)
    }

    func fillBody(_ buffer: UnsafeMutableRawBufferPointer) -> BodyProgress {
        let written = outgoing.move(into: buffer)
        return outgoing.count == 0 ? .last(written: written, trailers: nil) : .more(written: written)
    }

    func received(header name: UnsafeRawBufferPointer, value: UnsafeRawBufferPointer) {
        if name.equals("grpc-status") {
            code = Int(String(decoding: value, as: UTF8.self)).flatMap(Status.Code.init) ?? .unknown
        } else if name.equals("grpc-message") {
            message = escaped(percentDecoded(value))
        }
    }

    func receivedAllHeaders() {}

    func received(data: UnsafeRawBufferPointer) {
        var rest = data
        do {
            while !rest.isEmpty { response = try deframer.next(from: &rest) ?? response }
        } catch {
            end(with: .failure(error))
        }
    }

    func receivedEnd() {
        if code == .ok, let response { return end(with: .success(response)) }
        guard let code, code != .ok else {
            return end(with: .failure(Status(.internal, "the answer is not gRPC")))
        }
        end(with: .failure(Status(code, message)))
    }

    func closed(because cause: @autoclosure () -> String) {
        if completion != nil { end(with: .failure(Status(.unavailable, cause()))) }
    }

    private func end(with outcome: Result<[UInt8], Status>) {
        completion.take()?(wasNeverServed ? nil : outcome)
    }
}
