package import AttestModel
import AttestRedis
package import AttestVerifier
package import FoundationEssentials

extension KeyStore {
    /// Deletes those of the keys that are still idle and not revoked when Redis gets to them, and returns their number.
    ///
    /// A subject with very many keys loses all of its idle ones at once, so that its index is rewritten only once.
    package func prune(_ keys: [EnrolledKey], idleSince cutoff: Date, alsoFrom queue: RefreshQueue)
        async throws(StoreUnavailable) -> Int
    {
        let deleted = try await delete(keys, idleSince: cutoff, alsoFrom: queue)
        var gone = Dictionary(grouping: deleted, by: \.subject).mapValues { $0.map(\.publicKey.id) }
        let subjects = Array(gone.keys)
        for subject in try await items(subjects, affectedBy: subjects.map(index.isLong)) {
            var reader = index.reader(of: subject.tag)
            while reader.hasMore {
                let page = try await readableKeys(reader.nextPage())
                let idle = page.filter { $0.subject == subject && $0.isPrunable(asIdleSince: cutoff) }
                gone[subject, default: []] += try await delete(idle, idleSince: cutoff, alsoFrom: queue).map(
                    \.publicKey.id)
            }
        }
        try await index.remove(gone)
        let ids = Array(gone.values.joined())
        try await listAgain(whicheverHaveReturned: ids)
        return ids.count
    }

    /// A record that cannot be read is left out, so that it is left as it is.
    package func readableKeys(_ ids: [KeyID]) async throws(StoreUnavailable) -> [EnrolledKey] {
        var keys: [EnrolledKey] = []
        for read in ids.map({ find($0) }) {
            let lookup = await read.settled().outcome
            if case .failure(let failure) = lookup, failure.isUnreadableRecord { continue }
            if let key = try lookup.get() { keys.append(key) }
        }
        return keys
    }

    /// Lets the keys count as imported now.
    package func startIdleness(of keys: [EnrolledKey], at now: Date) async throws(StoreUnavailable) {
        let writes = keys.map { key in
            let command = RedisCommand(KeyScripts.startIdleness, keyCount: 1).adding(keyspace.key(key.publicKey.id))
            return redis.perform(command.adding(Int(now.timeIntervalSince1970)))
        }
        try await values(of: writes)
    }

    /// Returns how many of the keys had a receipt.
    package func pruneReceipts(of keys: [EnrolledKey], isDryRun: Bool, alsoFrom queue: RefreshQueue)
        async throws(StoreUnavailable) -> Int
    {
        let ids = keys.map(\.publicKey.id)
        let commands = ids.map { redis.attempt(RedisCommand(isDryRun ? "EXISTS" : "DEL").adding(keyspace.receipt($0))) }
        let affected = try await items(ids, affectedBy: commands)
        if !isDryRun { try await values(of: affected.map(queue.remove)) }
        return affected.count
    }

    /// Returns the keys that are gone.
    private func delete(_ keys: [EnrolledKey], idleSince cutoff: Date, alsoFrom queue: RefreshQueue)
        async throws(StoreUnavailable) -> [EnrolledKey]
    {
        let deletions = keys.map(\.publicKey.id).map { id in
            let command = RedisCommand(KeyScripts.pruneKey, keyCount: 3)
                .adding(each: [keyspace.key(id), keyspace.receipt(id), keyspace.assertions(of: id)])
            return redis.attempt(command.adding(Int(cutoff.timeIntervalSince1970)))
        }
        let gone = try await items(keys, affectedBy: deletions)
        try await values(of: gone.map { queue.remove($0.publicKey.id) })
        return gone
    }

    /// An import may have brought a key back before its entry was removed, and an index may never lack a key.
    private func listAgain(whicheverHaveReturned ids: [KeyID]) async throws(StoreUnavailable) {
        for start in stride(from: 0, to: ids.count, by: SubjectIndex.pageSize) {
            let returned = try await readableKeys(Array(ids[start...].prefix(SubjectIndex.pageSize)))
            try await values(of: returned.map { index.add([$0.publicKey.id], to: $0.subject) })
        }
    }
}

extension EnrolledKey {
    package func isPrunable(asIdleSince cutoff: Date) -> Bool {
        idleSince ?? .distantFuture < cutoff && !isRevoked && !mayLackItsImportTime
    }
}
