package import AttestModel
package import AttestRedis
import AttestSupport
package import AttestVerifier
import FoundationEssentials

/// One app's keys. A key never changes its subject.
package struct KeyStore {
    let redis: RedisClient
    let keyspace: Keyspace
    let index: SubjectIndex
    package let receipts: ReceiptStore

    package init(redis: RedisClient, keyspace: Keyspace) {
        self.redis = redis
        self.keyspace = keyspace
        index = SubjectIndex(redis: redis, keyspace: keyspace)
        receipts = ReceiptStore(redis: redis, keyspace: keyspace)
    }

    package func find(_ id: KeyID) -> StoreOperation<EnrolledKey?> {
        StoreOperation(redis.send(RedisCommand("GET").adding(keyspace.key(id))), interpret: Self.key)
    }

    /// For a verdict. A primary that has been replaced can still answer, and lacks the newest keys. So where writes
    /// wait for replicas, a missing key is looked for again, in a way that only a primary with its replicas can answer.
    package func findForCertain(_ id: KeyID, completion: @escaping (Result<EnrolledKey?, StoreUnavailable>) -> Void) {
        let search = find(id)
        search.whenSettled {
            let outcome = search.outcome
            guard case .success(nil) = outcome, redis.settings.minReplicas > 0 else { return completion(outcome) }
            let command = RedisCommand(KeyScripts.findAsPrimary, keyCount: 1).adding(keyspace.key(id))
            let confirmation = StoreOperation(redis.send(command.durable()), interpret: Self.key)
            confirmation.whenSettled { completion(confirmation.outcome) }
        }
    }

    /// Reads the keys in one round trip, and returns them in the order of `ids`.
    package func find(_ ids: [KeyID]) async throws(StoreUnavailable) -> [EnrolledKey?] {
        try await values(of: ids.map { find($0) })
    }

    /// The subject's newest keys, oldest first.
    package func keys(of subject: Subject, atMost limit: Int) async throws(StoreUnavailable) -> [EnrolledKey] {
        var reader = index.reader(of: subject.tag)
        var keys: [EnrolledKey] = []
        var seen = Set<KeyID>()
        while keys.count < limit, reader.hasMore {
            let size = seen.isEmpty ? min(limit, SubjectIndex.pageSize) : SubjectIndex.pageSize
            let ids = try await reader.nextPage(ofSize: size).filter { seen.insert($0).inserted }
            keys = try await find(ids, heldBy: subject.tag) + keys
        }
        return keys.suffix(limit)
    }

    /// An index may name keys that are gone, or that are another subject's.
    func find(_ ids: [KeyID], heldBy subject: SubjectTag) async throws(StoreUnavailable) -> [EnrolledKey] {
        try await find(ids).compactMap { $0 }.filter { $0.subject.tag == subject }
    }

    static func key(_ reply: RedisReply) throws(StoreUnavailable) -> EnrolledKey? {
        try reply.string().map(EnrolledKey.init)
    }
}
