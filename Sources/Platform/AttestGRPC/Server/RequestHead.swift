import AttestSupport

/// The request headers that gRPC gives a meaning to.
struct RequestHead {
    /// An answer that is given before any message is read.
    struct Refusal: Error, Equatable {
        var httpStatus = 200
        let status: Status
    }

    /// What HTTP/2 adds for each field when it counts the size of a header list.
    private static let overheadOfAField = 32

    private(set) var path = ""
    private(set) var timeout: Duration?
    private(set) var authorization: [UInt8]?
    private var size = 0
    private var isPost = false
    private var isGRPC = false
    private var badTimeout: String?

    mutating func add(_ name: UnsafeRawBufferPointer, _ value: UnsafeRawBufferPointer) {
        size += name.count + value.count + Self.overheadOfAField
        guard size <= HTTP2Connection.maxHeaderListSize else { return }
        if name.equals(":path") {
            path = String(name: value)
        } else if name.equals(":method") {
            isPost = value.equals("POST")
        } else if name.equals("content-type") {
            let type = UnsafeRawBufferPointer(rebasing: value.prefix { $0 != UInt8(ascii: ";") })
            isGRPC = type.equals("application/grpc") || type.equals("application/grpc+proto")
        } else if name.equals("authorization") {
            // Given two of these headers, a proxy and this server might each believe a different one. So neither counts.
            authorization = authorization == nil ? Array(value) : []
        } else if name.equals("grpc-timeout") {
            timeout = Self.duration(value)
            badTimeout = timeout == nil ? quoted(value, limit: 32) : nil
        }
    }

    /// The HTTP statuses are for clients that know no gRPC, and would take 200 for success.
    var refusal: Refusal? {
        if size > HTTP2Connection.maxHeaderListSize {
            let message = "the headers are over the limit of \(HTTP2Connection.maxHeaderListSize) bytes"
            return Refusal(status: Status(.resourceExhausted, message))
        }
        if !isPost { return Refusal(httpStatus: 405, status: Status(.internal, "a gRPC call must be a POST")) }
        if !isGRPC {
            return Refusal(httpStatus: 415, status: Status(.internal, "the content type must be application/grpc"))
        }
        return badTimeout.map { Refusal(status: Status(.internal, "the grpc-timeout \($0) is malformed")) }
    }

    /// Up to eight digits and a unit.
    private static func duration(_ text: UnsafeRawBufferPointer) -> Duration? {
        let digits = text.dropLast()
        guard (1...8).contains(digits.count), digits.allSatisfy(\.isDigit), let unit = text.last else { return nil }
        let amount = digits.reduce(Int64(0)) { $0 * 10 + Int64($1 - UInt8(ascii: "0")) }
        return switch Unicode.Scalar(unit) {
        case "H": .seconds(amount * 3600)
        case "M": .seconds(amount * 60)
        case "S": .seconds(amount)
        case "m": .milliseconds(amount)
        case "u": .microseconds(amount)
        case "n": .nanoseconds(amount)
        default: nil
        }
    }
}
