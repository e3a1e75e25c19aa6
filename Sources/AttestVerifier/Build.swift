/// What the operating system signed about the running app, from iOS 27 and macOS 27 on.
public struct Build: Equatable, Sendable {
    /// How the app's code signature was validated, which tells how it was distributed.
    public struct Category: RawRepresentable, Hashable, Sendable, CustomStringConvertible {
        public let rawValue: UInt32

        public init(rawValue: UInt32) {
            self.rawValue = rawValue
        }

        public static let testFlight = Category(rawValue: 2)
        public static let development = Category(rawValue: 3)
        public static let appStore = Category(rawValue: 4)
        /// Also ad hoc distribution.
        public static let enterprise = Category(rawValue: 5)
        public static let developerID = Category(rawValue: 6)

        package static let named: KeyValuePairs<String, Category> = [
            "testflight": .testFlight, "development": .development, "app_store": .appStore,
            "enterprise": .enterprise, "developer_id": .developerID,
        ]

        public var description: String {
            Self.named.first { $0.value == self }?.key ?? "category \(rawValue)"
        }
    }

    public let category: Category?
    /// Absent on a Mac.
    public let bundleVersion: String?

    package init(category: Category?, bundleVersion: String?) {
        self.category = category
        self.bundleVersion = bundleVersion
    }
}
