import AttestCrypto
import AttestNetworking
import AttestSupport

/// How far a scan has come. It holds only while the same processes have the same slots.
package struct ScanPosition: Equatable, Sendable {
    fileprivate var shard = 0
    fileprivate var cursor: UInt64 = 0
    /// A digest of the layout and of the primaries' run identifiers, where they will tell them.
    fileprivate let layoutDigest: String

    package var token: String {
        "1.\(shard).\(cursor).\(layoutDigest)"
    }
}

extension ScanPosition {
    package init?(token: String) {
        let parts = token.split(separator: ".")
        guard parts.count == 4, parts[0] == "1", let shard = UInt16(parts[1]), let cursor = UInt64(parts[2]) else {
            return nil
        }
        self.init(shard: Int(shard), cursor: cursor, layoutDigest: String(parts[3]))
    }
}

package enum ScanOutcome<Found> {
    case found(Found, next: ScanPosition?)
    /// Redis has restarted, failed over or moved slots, and going on could miss keys.
    case positionLost
}

extension RedisClient {
    /// One step through all primaries in turn. A position is also lost if `era` has changed.
    package func scan(from position: ScanPosition?, matching pattern: [UInt8], count: Int, era: String = "")
        async throws(RedisFailure)
        -> ScanOutcome<[[UInt8]]>
    {
        if settings.layout == .cluster || primaries.isEmpty { try await router?.refreshNow() }
        let nodes = primaries
        let shard = position?.shard ?? 0
        guard shard < nodes.count else { return .positionLost }
        var facts = [era] + (router?.shards.map { "\($0.slots) \($0.primary)" } ?? [])
        let command = RedisCommand("SCAN").adding("\(position?.cursor ?? 0)").adding("MATCH").adding(pattern)
        let step = nodes[shard].ask(command.adding("COUNT").adding(count))
        for info in nodes.map({ $0.ask(RedisCommand("INFO").adding("server")) }) {
            do {
                facts.append(try await info.value.infoFields["run_id"] ?? "")
            } catch {
                guard error.refusal != nil else { throw error }
            }
        }
        let digest = hex(sha256(Array(facts.joined(separator: "\n").utf8)).prefix(8))
        if let position, position.layoutDigest != digest { return .positionLost }
        var next = ScanPosition(shard: shard, layoutDigest: digest)
        guard case .array(let parts) = try await step.value, parts.count == 2,
            let cursor = parts[0].text.flatMap({ UInt64($0) }), case .array(let names) = parts[1]
        else { throw RedisFailure("the reply to SCAN is not understood") }
        next.cursor = cursor
        next.shard = cursor == 0 ? shard + 1 : shard
        return .found(
            names.compactMap { if case .bytes(let name) = $0 { name } else { nil } },
            next: next.shard == nodes.count ? nil : next)
    }
}
