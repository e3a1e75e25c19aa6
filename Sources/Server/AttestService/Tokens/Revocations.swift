import AttestStore
import AttestSupport
import FoundationEssentials
import Synchronization

/// What a server has read of the `RevocationLog`, for all of its lanes. It remembers as many entries as the log does.
///
/// It does not vouch for a token that is as old as an entry which it has forgotten, never seen or could not read.
final class Revocations: Sendable {
    private struct Revocation: Equatable {
        /// How many entries came before it. That tells it from a later revocation of the same holder.
        let serial: Int
        /// In Unix time.
        let second: Int
    }

    private struct Reading {
        /// The holders of the remembered entries. An entry is at its serial modulo the capacity.
        var holders: [UInt64] = []
        var nextSerial = 0
        var position: String?
    }

    /// The log has Redis's time, and a token has a server's.
    static let allowanceForClocks = 2

    let capacity: Int
    private let reading = Locked(Reading())
    /// The latest entry of each holder that is revoked.
    private let revoked = Striped { [UInt64: Revocation]() }
    private let vouchesFromSecond = Atomic(0)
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
        reading.withLock { $0.position }
    }

    var count: Int {
        revoked.sum(of: \.count)
    }

    func isRevoked(_ holder: Holder) -> Bool {
        revocation(of: holder.number) != nil
    }

    /// The second of the subject's last erasure.
    func lastErasure(of subject: Holder) -> Int? {
        revocation(of: Holder(erasureOf: subject).number)?.second
    }

    /// False if the token's revocation may be among the entries that are missing here.
    func covers(tokenIssuedAt second: Int) -> Bool {
        second >= vouchesFromSecond.load(ordering: .relaxed)
    }

    /// It does nothing if another lane has read on since `position`.
    func append(_ entries: some Sequence<RevocationLog.Entry>, after position: String?) {
        reading.withLock { reading in
            guard reading.position == position else { return }
            for entry in entries { append(entry, to: &reading) }
        }
    }

    func markAsRead() {
        isRead.store(true, ordering: .releasing)
    }

    func noteEntriesLost(upTo second: Int) {
        vouchesFromSecond.max(second + Self.allowanceForClocks, ordering: .relaxed)
    }

    private func revocation(of holder: UInt64) -> Revocation? {
        revoked[holder].withLock { $0[holder] }
    }

    private func append(_ entry: RevocationLog.Entry, to reading: inout Reading) {
        reading.position = entry.position
        let second = Int(entry.at.timeIntervalSince1970)
        guard let holder = entry.holder else { return noteEntriesLost(upTo: second) }

        let serial = reading.nextSerial
        reading.nextSerial += 1
        if serial < capacity {
            reading.holders.append(holder)
        } else {
            forgetEntry(serial - capacity, of: reading.holders[serial % capacity])
            reading.holders[serial % capacity] = holder
        }
        revoked[holder].withLock { $0[holder] = entry.isRevoked ? Revocation(serial: serial, second: second) : nil }
    }

    private func forgetEntry(_ serial: Int, of holder: UInt64) {
        // A later entry may have lifted the block, or revoked the holder anew.
        guard let revocation = revocation(of: holder), revocation.serial == serial else { return }
        noteEntriesLost(upTo: revocation.second)
        revoked[holder].withLock { $0[holder] = nil }
    }
}
