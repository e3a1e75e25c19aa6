package import AttestModel
import AttestRedis
package import AttestVerifier

/// A key on its way into the store.
package struct NewKey: Sendable {
    package let id: KeyID
    package let key: EnrolledKey
    package let receipt: VerifiedReceipt?
    /// True if the subject is known to have the key already, as when a backup is imported again.
    package var isStored = false

    package init(_ key: EnrolledKey, receipt: VerifiedReceipt?) {
        id = key.publicKey.id
        self.key = key
        self.receipt = receipt
    }
}

// How keys come and go. A key and its subject's index are in different slots, so the order of the writes matters.
extension KeyStore {
    /// Stores the key unless one with its identifier is there, in which case it returns that one.
    package func enrol(_ key: EnrolledKey, receipt: VerifiedReceipt?) async throws(StoreUnavailable) -> EnrolledKey? {
        try await write([NewKey(key, receipt: receipt)], with: KeyScripts.enrol)[0]
    }

    /// Stores each key, or merges it with the same subject's record. Returns the records that were there.
    package func adopt(_ keys: [NewKey]) async throws(StoreUnavailable) -> [EnrolledKey?] {
        try await write(keys, with: KeyScripts.adopt)
    }

    /// Nil if there is no such key.
    package func revoke(_ id: KeyID) -> StoreOperation<EnrolledKey?> {
        StoreOperation(
            redis.send(RedisCommand(KeyScripts.revoke, keyCount: 1).adding(keyspace.key(id)).durable()),
            interpret: Self.key)
    }

    /// Erases the subject's keys with their receipts and places in `queue`, and returns their number.
    package func eraseKeys(of subject: Subject, alsoFrom queue: RefreshQueue) async throws(StoreUnavailable) -> Int {
        var reader = index.reader(of: subject.tag)
        var pages: [[KeyID]] = []
        var erased = 0
        while reader.hasMore {
            let ids = try await reader.nextPage()
            erased += try await erase(ids, heldBy: subject, alsoFrom: queue)
            pages.append(ids)
        }
        try await index.remove([subject: Array(pages.joined())])
        // An enrolment may have written its key since the first pass. A later one adds its index entry again.
        for ids in pages { erased += try await erase(ids, heldBy: subject, alsoFrom: queue) }
        return erased
    }

    private func erase(_ ids: [KeyID], heldBy subject: Subject, alsoFrom queue: RefreshQueue)
        async throws(StoreUnavailable) -> Int
    {
        let erasures = ids.map { id in
            let command = RedisCommand(KeyScripts.erase, keyCount: 3)
                .adding(each: [keyspace.key(id), keyspace.receipt(id), keyspace.assertions(of: id), subject.bytes])
            return redis.attempt(command.durable())
        }
        let gone = try await items(ids, affectedBy: erasures)
        try await values(of: gone.map(queue.remove))
        return gone.count
    }

    private func write(_ keys: [NewKey], with script: RedisScript) async throws(StoreUnavailable) -> [EnrolledKey?] {
        let blocksBefore = keys.map { isBlocked($0.key.subject.tag) }
        // The index and the certificates go first. A failure then leaves a spare entry, and never a key that its
        // index lacks or a receipt without its certificates.
        try await values(of: addToIndexes(keys) + receipts.shareCertificates(of: keys.compactMap(\.receipt)))
        let wereBlocked = try await values(of: blocksBefore)
        let writes = zip(keys, wereBlocked).map { new, isBlocked in
            var key = new.key
            key.isBlocked = isBlocked
            let command = RedisCommand(script, keyCount: 2).adding(keyspace.key(new.id))
                .adding(keyspace.receipt(new.id)).adding(key.record)
                .adding(new.receipt.map(ReceiptStore.record) ?? [])
            return StoreOperation(redis.send(command.durable()), interpret: Self.key)
        }
        let existing = try await values(of: writes)
        var own: [NewKey] = []
        var ofOthers: [Subject: [KeyID]] = [:]
        for (var new, old) in zip(keys, existing) {
            if let old, old.subject != new.key.subject {
                ofOthers[new.key.subject, default: []].append(new.id)
            } else {
                new.isStored = new.isStored && old != nil
                own.append(new)
            }
        }
        // The entries are added again, in case the subject was erased meanwhile. The keys are stored by now, so a
        // failure here does not fail them.
        let blocksAfter = keys.map { isBlocked($0.key.subject.tag) }
        _ = try? await values(of: addToIndexes(own))
        try? await index.remove(ofOthers)
        // A block that came or went meanwhile may have missed the new keys.
        let areBlocked = try await values(of: blocksAfter)
        let changed = keys.indices.filter { areBlocked[$0] != wereBlocked[$0] }
        for subject in Set(changed.map { keys[$0].key.subject }) { try await copyBlockToKeys(of: subject.tag) }
        return existing
    }

    /// Sends one command for each subject.
    private func addToIndexes(_ keys: [NewKey]) -> [StoreOperation<Void>] {
        Dictionary(grouping: keys, by: \.key.subject).map { subject, keys in
            index.add(keys.filter { !$0.isStored }.map(\.id), andAgain: keys.filter(\.isStored).map(\.id), to: subject)
        }
    }
}
