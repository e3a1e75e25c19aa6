import AttestCrypto
import AttestModel
import AttestStore
import AttestSupport
import AttestVerifier
import FoundationEssentials
import Synchronization

/// A key or a subject of one app, as a number. It is short because every cached token holds two.
struct Holder: Hashable, Sendable {
    let number: UInt64

    init(_ subject: SubjectTag, in app: AppRules) {
        number = sha256(app.scope, subject.bytes).prefix(8).bigEndianValue
    }

    /// A key's identifier is longer than a subject's tag, so the two cannot be confused.
    init(_ key: KeyID, in app: AppRules) {
        number = sha256(app.scope, key.bytes).prefix(8).bigEndianValue
    }

    /// An erasure is listed apart from a block, since it ends only the tokens that came before it.
    init(erasureOf subject: Holder) {
        number = ~subject.number
    }
}

/// What a server has read of the `RevocationLog`, for all of its lanes. It is bounded as the log is.
///
/// It does not vouch for a token that is as old as an entry which it has forgotten, never seen or could not read.
final class Revocations: Sendable {
    /// The entries that are remembered, oldest first, as a ring.
    private struct Ring {
        var entries: [(holder: UInt64, second: UInt32)] = []
        var appended = 0
        var position: String?
    }

    private static let partCount = 64
    /// The log has Redis's time, and a token has a server's.
    static let allowanceForClocks = 2

    let capacity: Int
    private let ring = Locked(Ring())
    /// For each holder that is revoked, the number of its latest entry. It is in parts, so that lanes seldom meet.
    private let parts = (0..<partCount).map { _ in Locked([UInt64: Int]()) }
    private let forgottenUpTo = Atomic(0)
    private let isRead = Atomic(false)

    init(capacity: Int = RevocationLog.usualCapacity) {
        self.capacity = capacity
    }

    /// True once the log has been read to its end.
    var hasBeenRead: Bool {
        isRead.load(ordering: .acquiring)
    }

    /// That of the last entry that was read.
    var position: String? {
        ring.withLock { $0.position }
    }

    var count: Int {
        parts.reduce(0) { sum, part in sum + part.withLock { $0.count } }
    }

    func isRevoked(_ holder: Holder) -> Bool {
        part(of: holder.number).withLock { $0[holder.number] != nil }
    }

    /// The second of the subject's last erasure.
    func lastErasure(of subject: Holder) -> Int? {
        let holder = Holder(erasureOf: subject).number
        guard let number = part(of: holder).withLock({ $0[holder] }) else { return nil }
        return ring.withLock { Int($0.entries[number % capacity].second) }
    }

    /// False if the token's revocation may be among those that were forgotten.
    func covers(tokenIssuedAt second: Int) -> Bool {
        second >= forgottenUpTo.load(ordering: .relaxed)
    }

    /// It does nothing if another lane has read on since `position`.
    func append(_ entries: some Sequence<RevocationLog.Entry>, after position: String?) {
        ring.withLock { ring in
            guard ring.position == position else { return }
            for entry in entries { append(entry, to: &ring) }
        }
    }

    func markAsRead() {
        isRead.store(true, ordering: .releasing)
    }

    func noteEntriesLost(upTo second: Int) {
        forgottenUpTo.max(second + Self.allowanceForClocks, ordering: .relaxed)
    }

    private func append(_ entry: RevocationLog.Entry, to ring: inout Ring) {
        ring.position = entry.position
        let second = Int(entry.at.timeIntervalSince1970)
        guard let holder = entry.holder else { return noteEntriesLost(upTo: second) }
        let slot = (holder, UInt32(clamping: second))
        if ring.entries.count < capacity {
            ring.entries.append(slot)
        } else {
            forget(ring.entries[ring.appended % capacity], numbered: ring.appended - capacity)
            ring.entries[ring.appended % capacity] = slot
        }
        let number = entry.isRevoked ? ring.appended : nil
        part(of: holder).withLock { $0[holder] = number }
        ring.appended += 1
    }

    private func forget(_ entry: (holder: UInt64, second: UInt32), numbered number: Int) {
        part(of: entry.holder).withLock { revoked in
            guard revoked[entry.holder] == number else { return }
            noteEntriesLost(upTo: Int(entry.second))
            revoked[entry.holder] = nil
        }
    }

    private func part(of holder: UInt64) -> Locked<[UInt64: Int]> {
        parts[Int(holder % UInt64(Self.partCount))]
    }
}
