/// Why a command could not do its work, in words for the person who ran it.
package struct ToolFailure: Error, CustomStringConvertible {
    package let description: String

    init(_ description: String) {
        self.description = description
    }
}
