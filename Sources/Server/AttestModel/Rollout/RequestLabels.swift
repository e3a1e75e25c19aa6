import AttestSupport

/// What a request is for, and what its app says that it is.
package struct RequestLabels: Hashable, Sendable {
    package static let none = RequestLabels(action: "", clientVersion: "")
    package static let maxVersionLength = 64
    /// The version under which those past a bound are counted.
    package static let otherVersions = "other"

    /// One of the app's actions, or empty for the app's own policy.
    package var action: String
    /// A device chooses it, so it only ever splits the statistics. It is at most 64 printable ASCII characters.
    package let clientVersion: String
    /// One of the app's providers, or empty for App Attest.
    package var provider = ""

    package init(action: String, clientVersion: String, provider: String = "") {
        self.init(action: action, clientVersionBytes: Array(clientVersion.utf8))
        self.provider = provider
    }

    package init(action: String, clientVersionBytes bytes: [UInt8]) {
        self.action = action
        guard !bytes.isEmpty else {
            clientVersion = ""
            return
        }
        // Only the start is looked at, so that a huge value costs nothing.
        let printable = bytes.prefix(4 * Self.maxVersionLength).filter(\.isPrintable)
        clientVersion = String(decoding: printable.prefix(Self.maxVersionLength), as: UTF8.self)
    }
}
