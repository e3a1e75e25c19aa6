import AttestSupport

/// How a gRPC call ended.
package struct Status: Error, Equatable, Sendable, CustomStringConvertible {
    package enum Code: Int, CaseIterable, Sendable {
        case ok, cancelled, unknown, invalidArgument, deadlineExceeded, notFound, alreadyExists, permissionDenied
        case resourceExhausted, failedPrecondition, aborted, outOfRange, unimplemented, `internal`, unavailable
        case dataLoss, unauthenticated

        /// Such as `NOT_FOUND`.
        package var name: String {
            upperSnakeCase("\(self)")
        }
    }

    /// True if the call will fail again until its caller or the configuration changes.
    package var isCallersMistake: Bool {
        [.invalidArgument, .notFound, .permissionDenied, .unauthenticated, .resourceExhausted].contains(code)
    }

    package static let ok = Status(.ok, "")

    package let code: Code
    package let message: String

    package init(_ code: Code, _ message: String) {
        self.code = code
        self.message = message
    }

    /// Whether the same call may succeed later.
    package var isTransient: Bool {
        code == .unavailable || code == .deadlineExceeded
    }

    /// Such as `NOT_FOUND: no app is named "shop"`.
    package var description: String {
        message.isEmpty ? code.name : "\(code.name): \(message)"
    }
}
