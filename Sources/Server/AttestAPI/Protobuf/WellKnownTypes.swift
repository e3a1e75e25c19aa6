import AttestSupport
import CAttestMessages
import FoundationEssentials

extension Arena {
    /// To the millisecond, which is all that attestd keeps.
    func timestamp(_ date: Date?) -> UnsafeMutablePointer<Google__Protobuf__Timestamp>? {
        guard let (seconds, milliseconds) = date?.unixSecondsAndMilliseconds else { return nil }
        return make(Google__Protobuf__Timestamp.self) {
            $0.seconds = seconds
            $0.nanos = Int32(milliseconds) * 1_000_000
        }
    }

    func duration(_ duration: Duration?) -> UnsafeMutablePointer<Google__Protobuf__Duration>? {
        guard let (seconds, attoseconds) = duration?.components else { return nil }
        return make(Google__Protobuf__Duration.self) {
            $0.seconds = seconds
            $0.nanos = Int32(attoseconds / 1_000_000_000)
        }
    }
}

extension Google__Protobuf__Timestamp {
    /// The seconds of the years 1 to 9999, which is what the type allows.
    private static let range: ClosedRange<Int64> = -62_135_596_800...253_402_300_799

    var date: Date {
        let clamped = min(max(seconds, Self.range.lowerBound), Self.range.upperBound)
        return Date(timeIntervalSince1970: Double(clamped) + Double(nanos) / 1e9)
    }
}

extension Google__Protobuf__Duration {
    /// The 10,000 years that the type allows. Arithmetic on any larger `int64` could overflow.
    private static let maxSeconds: Int64 = 315_576_000_000

    var duration: Duration {
        .seconds(min(max(seconds, -Self.maxSeconds), Self.maxSeconds)) + .nanoseconds(nanos)
    }
}
