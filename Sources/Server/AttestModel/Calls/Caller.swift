/// A program that may call attestd, as the configuration names it.
package final class Caller: Sendable {
    /// Whoever calls a server that has no `callers`.
    package static let anonymous = Caller(name: "anonymous", apps: nil)

    package let name: String
    /// The apps that it may use, or nil for all.
    package let apps: [String]?

    package init(name: String, apps: [String]?) {
        self.name = name
        self.apps = apps
    }

    package func mayUse(app: String) -> Bool {
        apps?.contains(app) ?? true
    }
}
