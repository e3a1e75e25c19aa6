import AttestAPI
import AttestGRPC
import AttestHTTP
import AttestSupport

// The headers and errors of unary calls, as https://connectrpc.com/docs/protocol has them.

/// The raw values are the content types.
enum ConnectCodec: String {
    case json = "application/json"
    case proto = "application/proto"
}

struct ConnectHeaders {
    private static let maxTimeoutDigits = 10

    private var host = OnlyHeader()
    private var contentType = OnlyHeader()
    private var contentEncoding = OnlyHeader()
    private var timeoutMilliseconds = OnlyHeader()
    private var authorizationHeader = OnlyHeader()

    init(in head: HTTPHead) {
        head.forEachHeader { name, value in
            if name.equalsIgnoringCase("host") { host.add(value) }
            if name.equalsIgnoringCase("content-type") { contentType.add(value) }
            if name.equalsIgnoringCase("content-encoding") { contentEncoding.add(value) }
            if name.equalsIgnoringCase("connect-timeout-ms") { timeoutMilliseconds.add(value) }
            if name.equalsIgnoringCase("authorization") { authorizationHeader.add(value) }
        }
    }

    var authorization: [UInt8]? {
        authorizationHeader.value
    }

    var codec: ConnectCodec? {
        ConnectCodec(rawValue: String(Self.text(of: contentType).prefix { $0 != ";" }).trimmed)
    }

    /// It goes by the text alone, since a name lookup is just what such a page controls.
    var hasLoopbackHost: Bool {
        Self.text(of: host).wholeMatch(of: /(?:localhost|\[::1\]|127(?:\.[0-9]{1,3}){3})(?::[0-9]+)?/) != nil
    }

    func isGzipped() throws(Status) -> Bool {
        let encoding = Self.text(of: contentEncoding)
        guard ["", "identity", "gzip"].contains(encoding) else {
            throw Status(.unimplemented, "Content-Encoding: expected gzip or identity, saw \(quoted(encoding))")
        }
        return encoding == "gzip"
    }

    func timeout() throws(Status) -> Duration? {
        guard let digits = timeoutMilliseconds.value else { return nil }
        guard digits.count <= Self.maxTimeoutDigits, let count = UInt64(Self.text(of: timeoutMilliseconds)) else {
            throw Status(
                .invalidArgument, "Connect-Timeout-Ms: expected up to ten digits, saw \(quoted(digits, limit: 24))")
        }
        return .milliseconds(count)
    }

    private static func text(of header: OnlyHeader) -> String {
        (header.value ?? []).map(\.lowercased).withUnsafeBytes(String.init(name:))
    }
}

extension HTTPResponse {
    init(_ status: Status, httpStatus: Int? = nil) {
        let code = status.code == .cancelled ? "canceled" : status.code.name.lowercased()
        self.init(
            httpStatus ?? status.code.httpStatus, json: #"{"code":"\#(code)","message":\#(jsonString(status.message))}"#
        )
    }
}

extension Status.Code {
    fileprivate var httpStatus: Int {
        switch self {
        case .ok: 200
        case .invalidArgument, .failedPrecondition, .outOfRange: 400
        case .unauthenticated: 401
        case .permissionDenied: 403
        case .notFound: 404
        case .alreadyExists, .aborted: 409
        case .resourceExhausted: 429
        case .cancelled: 499
        case .unknown, .internal, .dataLoss: 500
        case .unimplemented: 501
        case .unavailable: 503
        case .deadlineExceeded: 504
        }
    }
}
