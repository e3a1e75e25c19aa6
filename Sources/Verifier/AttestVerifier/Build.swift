/// What the operating system signed about the running app, from iOS 27 and macOS 27 on.
public struct Build: Equatable, Sendable {
    /// How the app's code signature was validated, which tells how it was distributed.
    public struct Category: RawRepresentable, Hashable, Sendable, CustomStringConvertible {
        /// Apple's number for the category.
        public let rawValue: UInt32

        /// Takes any number, since Apple may add categories.
        public init(rawValue: UInt32) {
            self.rawValue = rawValue
        }

        /// Installed through TestFlight.
        public static let testFlight = Category(rawValue: 2)
        /// Signed for development.
        public static let development = Category(rawValue: 3)
        /// Installed from the App Store.
        public static let appStore = Category(rawValue: 4)
        /// Distributed within an enterprise, or ad hoc.
        public static let enterprise = Category(rawValue: 5)
        /// A Mac app that is distributed outside the App Store.
        public static let developerID = Category(rawValue: 6)

        package static let named: KeyValuePairs<String, Category> = [
            "testflight": .testFlight, "development": .development, "app_store": .appStore,
            "enterprise": .enterprise, "developer_id": .developerID,
        ]

        /// The name that the configuration uses, such as `app_store`.
        public var description: String {
            Self.named.first { $0.value == self }?.key ?? "category \(rawValue)"
        }
    }

    /// How the app was distributed.
    public let category: Category?
    /// The app's `CFBundleVersion`. A Mac does not send it.
    public let bundleVersion: String?

    /// The hash of the app's code directory, which tells one build for a Mac from another.
    public let codeHash: [UInt8]?

    package init(category: Category?, bundleVersion: String?) {
        self.init(category: category, bundleVersion: bundleVersion, codeHash: nil)
    }

    package init(category: Category?, bundleVersion: String?, codeHash: [UInt8]?) {
        self.category = category
        self.bundleVersion = bundleVersion
        self.codeHash = codeHash
    }
}
