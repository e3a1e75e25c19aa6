package import AttestNetworking

/// What an `HTTPServer` serves.
package protocol HTTPHandler {
    /// Judges a request by its head alone, so that nothing of a stranger's body is kept.
    func route(_ head: HTTPHead) -> HTTPRouting
}

package enum HTTPRouting {
    /// The answer goes out at once, and the body is thrown away.
    case answer(HTTPResponse)
    /// The request is a caller's.
    case accept(any HTTPExchange)
}

/// One accepted request, which takes its body as that arrives. The server keeps none of the body.
package protocol HTTPExchange: AnyObject {
    var maxBodySize: Int { get }

    /// It goes out as soon as the body's length is known.
    var answerToLargerBody: HTTPResponse { get }

    /// The bytes are valid only during the call.
    func receive(_ piece: UnsafeRawBufferPointer)

    /// The body is whole. This must call `completion` once, on the loop, and may do so before it returns.
    func answer(for call: CallLifetime, completion: @escaping (HTTPResponse) -> Void)

    /// The same for a request whose body the server will not wait for, because it has too many connections.
    func answerWithoutCapacity(completion: @escaping (HTTPResponse) -> Void)
}

extension HTTPExchange {
    package var answerToLargerBody: HTTPResponse {
        HTTPResponse(413, error: "the body is larger than \(maxBodySize) bytes")
    }
}
