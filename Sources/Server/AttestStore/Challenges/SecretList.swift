package import AttestRedis
import AttestSupport
package import FoundationEssentials

/// The secrets as a server that knows no eras reads and writes them. Such servers share Redis during an upgrade.
///
/// They sign with the oldest secret that was made at the cutoff or later, and accept the older ones for a while.
package struct SecretList {
    private static let format: UInt8 = 1
    private static let timeLength = 6

    private let redis: RedisClient
    private let prefix: String
    private var secrets: [ChallengeSecret] = []
    private var rotation: (cutoff: Date, oldAcceptedUntil: Date)?

    /// A record that cannot be read counts as empty, and is replaced.
    package init(readFrom redis: RedisClient, prefix: String) async throws(StoreUnavailable) {
        self.redis = redis
        self.prefix = prefix
        let names = [Keyspace.challengeSecrets(prefix: prefix), Keyspace.challengeRotation(prefix: prefix)]
        let records = try await values(of: names.map(redis.read))
        let length = ChallengeSecret.recordLength
        if let list = records[0], list.first == Self.format, (list.count - 1).isMultiple(of: length) {
            let starts = stride(from: 1, to: list.count, by: length)
            secrets = starts.map { ChallengeSecret(record: Array(list[$0..<$0 + length])) }
        }
        if let times = records[1], times.first == Self.format, times.count == 1 + 2 * Self.timeLength {
            let cutoff = Int64(times[1...Self.timeLength].bigEndianValue)
            let until = Int64(times.suffix(Self.timeLength).bigEndianValue)
            rotation = (Date(unixMilliseconds: cutoff), Date(unixMilliseconds: until))
        }
    }

    /// The secrets for the first era to take over, so that an upgrade ends no challenge.
    package func entries(acceptedUntil end: Date) -> [Era.Entry] {
        secrets.map { secret in
            guard let rotation, secret.madeAt < rotation.cutoff else {
                return Era.Entry(secret: secret, fate: .retired(acceptedUntil: end))
            }
            return Era.Entry(secret: secret, fate: .retired(acceptedUntil: min(end, rotation.oldAcceptedUntil)))
        }
    }

    /// A rotation that has retired the era's secret, and that the era therefore lacks.
    package func rotation(after era: Era) -> (cutoff: Date, oldAcceptedUntil: Date)? {
        rotation.flatMap { $0.cutoff > era.signingSecret.madeAt ? $0 : nil }
    }

    /// Makes the list say what the era says, unless it does.
    package func follow(_ era: Era, at now: Date) async throws(StoreUnavailable) {
        let signing = era.signingSecret
        guard rotation?.cutoff != signing.madeAt || !secrets.contains(signing) else { return }
        let accepted = era.entries.filter { $0.fate.holds(at: now) }
        let list = [Self.format] + accepted.reversed().flatMap(\.secret.record)
        let ends = accepted.compactMap { if case .retired(let end) = $0.fate { end.unixMilliseconds } else { nil } }
        var times = [Self.format]
        times.append(bigEndian: UInt64(signing.madeAt.unixMilliseconds), width: Self.timeLength)
        times.append(bigEndian: UInt64(ends.max() ?? 0), width: Self.timeLength)
        // The list goes first, since a server that finds every secret retired makes one of its own.
        try await set(Keyspace.challengeSecrets(prefix: prefix), to: list).value
        try await set(Keyspace.challengeRotation(prefix: prefix), to: times).value
    }

    private func set(_ name: [UInt8], to record: [UInt8]) -> StoreOperation<Void> {
        redis.perform(RedisCommand("SET").adding(name).adding(record))
    }
}
