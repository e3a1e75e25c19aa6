package import AttestModel
package import AttestRedis
import AttestSupport
package import AttestVerifier

// Each scan gives some of what it looks for, perhaps nothing, and where to go on unless that is the last. An item may
// come twice. `effort` is about the number of names that Redis looks at.
extension KeyStore {
    package func scan(from position: ScanPosition?, effort: Int) async throws(StoreUnavailable)
        -> ScanOutcome<[KeyID]>
    {
        try await scan(keyspace.patternOfKeys, from: position, effort: effort, reading: keyspace.id)
    }

    /// The subjects that have a block, an exemption or installations.
    package func scanSubjects(from position: ScanPosition?, effort: Int) async throws(StoreUnavailable)
        -> ScanOutcome<[SubjectTag]>
    {
        try await scan(keyspace.patternOfSubjectRecords, from: position, effort: effort, reading: keyspace.tag)
    }

    private func scan<Item>(
        _ pattern: [UInt8], from position: ScanPosition?, effort: Int, reading item: ([UInt8]) -> Item?
    ) async throws(StoreUnavailable) -> ScanOutcome<[Item]> {
        // The era shows the restarts and failovers that a proxy, or a Redis without INFO, keeps from the client.
        let era = try await EraStore(redis: redis, prefix: keyspace.prefix).read().value?.beganAt.unixMilliseconds
        let step: ScanOutcome<[[UInt8]]>
        do {
            step = try await redis.scan(from: position, matching: pattern, count: effort, era: "\(era ?? 0)")
        } catch {
            throw StoreUnavailable(error)
        }
        guard case .found(let names, let next) = step else { return .positionLost }
        return .found(names.compactMap(item), next: next)
    }
}
