package import AttestNetworking
import AttestSupport
package import FoundationEssentials

/// Where any part of a server reports that Redis has lost data, so that the loss is logged and raises an alert.
package final class DataLossLog: Sendable {
    private let log: Log
    private let clock: WallClock
    private let latest = Locked<Date?>(nil)
    private let endsOfEras = Locked([Era.Cause: UInt64]())

    package init(_ log: Log, clock: WallClock) {
        self.clock = clock
        self.log = log
    }

    package var lastReportedAt: Date? {
        latest.withLock { $0 }
    }

    package var endedEras: [Era.Cause: UInt64] {
        endsOfEras.withLock { $0 }
    }

    package func reportEndOfEra(_ cause: Era.Cause) {
        endsOfEras.withLock { $0[cause, default: 0] += 1 }
        guard cause == .writeLost else {
            return log.warning("an era has ended, so devices must take new challenges", ["cause": cause.name])
        }
        report("an era has ended, because Redis has lost writes; it may have lost keys too", ["cause": cause.name])
    }

    package func report(_ message: StaticString, _ fields: Log.Fields = [:]) {
        latest.withLock { $0 = clock.now }
        log.error(message, fields)
    }
}
