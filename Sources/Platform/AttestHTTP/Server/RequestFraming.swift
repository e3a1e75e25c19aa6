import AttestSupport
import CAttestHTTP

/// What a request's head says about its body, its answer and its connection.
struct RequestFraming {
    /// Nil for a body in chunks.
    private(set) var bodySize: Int? = 0
    private(set) var keepsAlive = false
    private(set) var isOldVersion = false
    private(set) var wantsOnlyHeaders = false
    /// The client may hold its body back until it is told to continue.
    private(set) var waitsToContinue = false

    /// For the answer to a request whose head could not be read.
    init() {}

    /// Throws if a gateway and this server could disagree about where the request ends (RFC 9112, 6.3).
    init(of head: HTTPHead) throws(MalformedRequest) {
        var codings = 0
        var lengths = 0
        var isOnlyChunked = true
        head.forEachHeader { name, value in
            if name.equalsIgnoringCase("transfer-encoding") {
                codings += 1
                isOnlyChunked = isOnlyChunked && value.equalsIgnoringCase("chunked")
            } else if name.equalsIgnoringCase("content-length") {
                lengths += 1
            } else if name.equalsIgnoringCase("expect") {
                waitsToContinue = value.equalsIgnoringCase("100-continue")
            }
        }
        isOldVersion = head.parsed.version < 11
        guard codings == 0 || (codings == 1 && isOnlyChunked && !isOldVersion) else {
            throw MalformedRequest("the only Transfer-Encoding is chunked, under HTTP/1.1")
        }
        guard codings + lengths <= 1 else {
            throw MalformedRequest("a request may have one Content-Length or one Transfer-Encoding")
        }
        guard let declaredSize = Int(exactly: head.parsed.body_size) else {
            throw MalformedRequest("the Content-Length is too large a number")
        }
        bodySize = head.parsed.is_chunked ? nil : declaredSize
        keepsAlive = head.parsed.keeps_alive
        wantsOnlyHeaders = head.method.equals("HEAD")
    }
}

/// A request after which nothing more on its connection can be understood.
struct MalformedRequest: Error {
    let response: HTTPResponse

    init(_ problem: String, status: Int = 400) {
        response = HTTPResponse(status, error: problem)
    }
}
