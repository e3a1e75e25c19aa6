/// How a gRPC call ended.
package struct Status: Error, Equatable, Sendable, CustomStringConvertible {
    package enum Code: Int, CaseIterable, Sendable {
        case ok, cancelled, unknown, invalidArgument, deadlineExceeded, notFound, alreadyExists, permissionDenied
        case resourceExhausted, failedPrecondition, aborted, outOfRange, unimplemented, `internal`, unavailable
        case dataLoss, unauthenticated
    }

    package static let ok = Status(.ok, "")

    package let code: Code
    package let message: String

    package init(_ code: Code, _ message: String) {
        self.code = code
        self.message = message
    }

    /// Such as `NOT_FOUND: no app is named "shop"`.
    package var description: String {
        let name = "\(code)".map { $0.isUppercase ? "_\($0)" : $0.uppercased() }.joined()
        return message.isEmpty ? name : "\(name): \(message)"
    }
}
