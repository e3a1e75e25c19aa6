import AttestSupport

/// Which builds of the app may pass. Neither rule applies to a device that sends no build information.
public struct BuildRules: Equatable, Sendable {
    /// The ways in which the app may have been distributed. An empty set allows any.
    public var allowedCategories: Set<Build.Category>
    /// Values of `CFBundleVersion` that are refused.
    public var deniedBundleVersions: Set<String>

    /// Without arguments, every build may pass.
    public init(allowedCategories: Set<Build.Category> = [], deniedBundleVersions: Set<String> = []) {
        self.allowedCategories = allowedCategories
        self.deniedBundleVersions = deniedBundleVersions
    }

    func check(_ build: Build?) throws(Rejection) {
        guard let build else { return }
        if !allowedCategories.isEmpty, build.category.map(allowedCategories.contains) != true {
            let allowed = allowedCategories.map(\.description).sorted().joined(separator: " or ")
            throw Rejection(
                .buildNotAllowed, of: "validation category", expected: allowed,
                seen: build.category?.description ?? "none")
        }
        if let version = build.bundleVersion, !version.hasLongRunOfMarks, deniedBundleVersions.contains(version) {
            throw Rejection(
                .buildNotAllowed, of: "bundle version", expected: "one that is not denied", seen: quoted(version))
        }
    }
}
