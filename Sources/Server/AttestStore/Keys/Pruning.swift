package import AttestModel
import AttestRedis
import AttestVerifier
package import FoundationEssentials

extension KeyStore {
    /// Deletes those of the keys that are still idle and not revoked when Redis gets to them, and returns their number.
    package func prune(_ keys: [EnrolledKey], idleSince cutoff: Date, alsoFrom queue: RefreshQueue)
        async throws(StoreUnavailable) -> Int
    {
        let deletions = keys.map(\.publicKey.id).map { id in
            let command = RedisCommand(KeyScripts.pruneKey, keyCount: 3)
                .adding(each: [keyspace.key(id), keyspace.receipt(id), keyspace.assertions(of: id)])
            return redis.attempt(command.adding(Int(cutoff.timeIntervalSince1970)))
        }
        let gone = try await items(keys, affectedBy: deletions)
        let ids = gone.map(\.publicKey.id)
        let removals = gone.map { key in index.remove([key.publicKey.id], from: key.subject) }
        try await values(of: removals + ids.map(queue.remove))
        // An import may have brought a key back before its entry was removed, and an index may never lack a key.
        let returned = try await find(ids).compactMap { $0 }
        try await values(of: returned.map { index.add([$0.publicKey.id], to: $0.subject) })
        return gone.count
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
}
