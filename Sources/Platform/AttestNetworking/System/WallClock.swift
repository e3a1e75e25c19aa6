package import FoundationEssentials

/// The source of the date, which is passed in so that a test can move it. `Moment` measures spans of time instead.
package struct WallClock: Sendable {
    package static let system = WallClock { Date() }

    private let read: @Sendable () -> Date

    package init(reading read: @escaping @Sendable () -> Date) {
        self.read = read
    }

    package var now: Date {
        read()
    }
}
