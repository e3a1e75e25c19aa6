import Glibc

/// Something that the operating system refused, in words for the operator.
package struct SystemFailure: Error, CustomStringConvertible {
    package let description: String

    package init(_ description: String) {
        self.description = description
    }

    /// Reads "cannot `action`: " and the system's text for `code`.
    package init(toDo action: @autoclosure () -> String, code: Int32 = errno) {
        description = "cannot \(action()): \(String(cString: strerror(code)))"
    }
}
