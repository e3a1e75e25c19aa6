import AttestSupport

extension HeaderList {
    static let responseHead = HeaderList(head(httpStatus: 200), livesForEver: true)
    private static let okTrailers = HeaderList(fields(of: .ok), livesForEver: true)

    static func trailers(_ status: Status) -> HeaderList {
        status == .ok ? okTrailers : HeaderList(fields(of: status))
    }

    /// A whole response in one frame, which the gRPC protocol calls Trailers-Only.
    static func wholeResponse(_ status: Status, httpStatus: Int) -> HeaderList {
        HeaderList(head(httpStatus: httpStatus) + fields(of: status))
    }

    private static func head(httpStatus: Int) -> [(name: String, value: String)] {
        [(":status", "\(httpStatus)"), ("content-type", "application/grpc"), ("grpc-accept-encoding", "identity")]
    }

    private static func fields(of status: Status) -> [(name: String, value: String)] {
        let message = percentEncoded(status.message).trimmed
        return [("grpc-status", "\(status.code.rawValue)")] + (message.isEmpty ? [] : [("grpc-message", message)])
    }
}
