import AttestSupport
package import FoundationEssentials

/// A span in which Redis has forgotten no write. A challenge holds only in the era of its secret, so a proof whose
/// spending Redis has forgotten cannot be verified again.
package struct Era: Equatable, Sendable {
    /// Why an era ended. The raw values are stored.
    package enum Cause: UInt8, CaseIterable, Sendable {
        case primaryChanged = 1
        case writeLost = 2
        /// A server has reached Redis, and cannot tell whether it is the one that it had.
        case newConnection = 3

        /// For the log and the metrics.
        package var name: String {
            upperSnakeCase("\(self)").lowercased()
        }
    }

    /// What has become of a secret's challenges.
    package enum Fate: Equatable, Sendable {
        case live
        /// The secret was rotated.
        case retired(acceptedUntil: Date)
        /// Its era is over. The secret is kept to tell an honest device's challenge from a made-up one.
        case ended(at: Date)
    }

    package struct Entry: Equatable, Sendable {
        package let secret: ChallengeSecret
        package var fate: Fate
    }

    private static let maxSecrets = 32

    /// It also tells one era from another, since each begins later than the last.
    package let beganAt: Date
    /// Why the era before it ended.
    package let cause: Cause
    /// The run identifier of each primary, by its name. It is 0 for one that did not tell.
    package let primaries: [UInt64: UInt64]
    /// Newest first, and never empty. Only the first is live.
    package private(set) var entries: [Entry]

    package var signingSecret: ChallengeSecret {
        entries[0].secret
    }

    package func entry(withID id: ArraySlice<UInt8>) -> Entry? {
        entries.first { $0.secret.id[...] == id }
    }

    /// False if this era has no trace of the other's newest secret, and so cannot have come from it.
    package func follows(_ other: Era) -> Bool {
        entries.contains { $0.secret == other.signingSecret }
    }

    /// The same era under a new secret. With no grace, even the secrets of ended eras count for nothing any more.
    package func rotated(at now: Date, acceptingOldUntil until: Date) -> Era {
        var next = self
        for position in entries.indices {
            switch entries[position].fate {
            case .live: next.entries[position].fate = .retired(acceptedUntil: until)
            case .retired(let earlier): next.entries[position].fate = .retired(acceptedUntil: min(earlier, until))
            case .ended: if until <= now { next.entries[position].fate = .retired(acceptedUntil: until) }
            }
        }
        next.entries = Self.addingLiveSecret(to: next.entries, at: now)
        return next
    }

    /// A clock that is behind must not make a secret that seems older than those before it.
    private static func addingLiveSecret(to entries: [Entry], at now: Date) -> [Entry] {
        let newestFirst = entries.sorted { $0.secret.madeAt > $1.secret.madeAt }
        let earliest = newestFirst.first.map { $0.secret.madeAt.unixMilliseconds + 2 } ?? 0
        let secret = ChallengeSecret(madeAt: max(now, Date(unixMilliseconds: earliest)))
        return [Entry(secret: secret, fate: .live)] + newestFirst.prefix(maxSecrets - 1)
    }
}

extension Era {
    /// A new era, which ends the given ones. `inherited` are secrets that belong to no era, and hold for a while.
    package init(
        ending earlier: [Era], because cause: Cause, primaries: [UInt64: UInt64], inherited: [Entry] = [], at now: Date
    ) {
        var seen = Set<ChallengeSecret>()
        var ended = earlier.flatMap(\.entries).filter { seen.insert($0.secret).inserted }
        for position in ended.indices where ended[position].fate.holds(at: now) {
            ended[position].fate = .ended(at: now)
        }
        let entries = Self.addingLiveSecret(to: ended + inherited, at: now)
        self.init(beganAt: entries[0].secret.madeAt, cause: cause, primaries: primaries, entries: entries)
    }
}

extension Era.Fate {
    package func holds(at now: Date) -> Bool {
        switch self {
        case .live: true
        case .retired(let acceptedUntil): now < acceptedUntil
        case .ended: false
        }
    }
}

// docs/reference/storage.md describes the record.
extension Era {
    private static let format: UInt8 = 1
    private static let timeLength = 6
    private static let countLength = 2
    private static let digestLength = 8
    private static let entryLength = ChallengeSecret.recordLength + 1 + timeLength

    init(record: [UInt8]) throws(StoreUnavailable) {
        var rest = record.dropFirst(2)
        func take(_ length: Int) -> ArraySlice<UInt8> {
            defer { rest = rest.dropFirst(length) }
            return rest.prefix(length)
        }
        func takeTime() -> Date {
            Date(unixMilliseconds: Int64(take(Self.timeLength).bigEndianValue))
        }
        let unreadable = StoreUnavailable(unreadable: "era", format: record.first)
        guard record.count > 1, record[0] == Self.format, let cause = Cause(rawValue: record[1]) else {
            throw unreadable
        }
        let beganAt = takeTime()
        var primaries: [UInt64: UInt64] = [:]
        for _ in 0..<take(Self.countLength).bigEndianValue {
            let name = take(Self.digestLength).bigEndianValue
            primaries[name] = take(Self.digestLength).bigEndianValue
        }
        guard !rest.isEmpty, rest.count.isMultiple(of: Self.entryLength) else { throw unreadable }
        var entries: [Entry] = []
        while !rest.isEmpty {
            let secret = ChallengeSecret(record: Array(take(ChallengeSecret.recordLength)))
            switch (take(1).first, takeTime()) {
            case (0, _): entries.append(Entry(secret: secret, fate: .live))
            case (1, let time): entries.append(Entry(secret: secret, fate: .retired(acceptedUntil: time)))
            case (2, let time): entries.append(Entry(secret: secret, fate: .ended(at: time)))
            default: throw unreadable
            }
        }
        self.init(beganAt: beganAt, cause: cause, primaries: primaries, entries: entries)
    }

    var record: [UInt8] {
        var record = [Self.format, cause.rawValue]
        func append(_ time: Date?) {
            record.append(bigEndian: UInt64(time?.unixMilliseconds ?? 0), width: Self.timeLength)
        }
        append(beganAt)
        record.append(bigEndian: UInt64(primaries.count), width: Self.countLength)
        for (name, runID) in primaries.sorted(by: <) {
            record.append(bigEndian: name, width: Self.digestLength)
            record.append(bigEndian: runID, width: Self.digestLength)
        }
        for entry in entries {
            let (code, time): (UInt8, Date?) =
                switch entry.fate {
                case .live: (0, nil)
                case .retired(let acceptedUntil): (1, acceptedUntil)
                case .ended(let at): (2, at)
                }
            record += entry.secret.record + [code]
            append(time)
        }
        return record
    }
}
