/// How far a scan has come. A cursor means something only to the Redis process that gave it.
package struct ScanPosition: Equatable, Sendable {
    fileprivate let cursor: UInt64
    /// The start of the process's run identifier, or nothing if Redis will not tell it.
    fileprivate let process: String

    package var token: String {
        "1.\(cursor).\(process)"
    }
}

extension ScanPosition {
    package init?(token: String) {
        let parts = token.split(separator: ".", omittingEmptySubsequences: false)
        guard parts.count == 3, parts[0] == "1", let cursor = UInt64(parts[1]) else { return nil }
        self.init(cursor: cursor, process: String(parts[2]))
    }
}

package enum ScanOutcome<Found> {
    case found(Found, next: ScanPosition?)
    /// Redis has restarted or failed over, and going on could miss keys.
    case positionLost
}

extension RedisClient {
    package func scan(from position: ScanPosition?, matching pattern: [UInt8], count: Int) async throws(RedisFailure)
        -> ScanOutcome<[[UInt8]]>
    {
        let info = send(RedisCommand("INFO").adding("server"))
        let command = RedisCommand("SCAN").adding("\(position?.cursor ?? 0)").adding("MATCH").adding(pattern)
        let reply = try await send(command.adding("COUNT").adding(count)).value
        let process = String((try? await info.value)?.infoFields["run_id"]?.prefix(12) ?? "")
        guard position?.process ?? process == process else { return .positionLost }
        guard case .array(let parts) = reply, parts.count == 2, let cursor = parts[0].text.flatMap({ UInt64($0) }),
            case .array(let names) = parts[1]
        else { throw RedisFailure("the reply to SCAN is not understood") }
        return .found(
            names.compactMap { if case .bytes(let name) = $0 { name } else { nil } },
            next: cursor == 0 ? nil : ScanPosition(cursor: cursor, process: process))
    }
}
