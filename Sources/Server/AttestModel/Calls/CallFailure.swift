/// A call that gets an error in place of an answer. Nothing that a device sends leads to one.
package enum CallFailure: Error, Equatable, Sendable {
    case invalidArgument(String)
    case notFound(String)
    case permissionDenied(String)
    case failedPrecondition(String)
    case aborted(String)
    case unavailable(String)
    /// The server has no capacity for the call, and has spent nothing. `Check` makes a verdict of this.
    case overloaded
    /// The deadline passed or the caller cancelled, so the work was dropped.
    case abandoned
}
