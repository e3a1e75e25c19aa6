package import AttestModel
import AttestRedis
import AttestVerifier

// A block is one record, which outlasts its subject's keys. Each key repeats it in a flag, for the counter's script.
//
// A block writes its record and then reads the keys, and a new key is written before the record is read again. So
// when the two race, at least one of them sees the other.
extension KeyStore {
    package func isBlocked(_ subject: SubjectTag) -> StoreOperation<Bool> {
        redis.attempt(RedisCommand("EXISTS").adding(keyspace.block(of: subject)))
    }

    /// It goes on until the record has held still, so that the later of two racing changes wins on every key.
    /// `announce` is told each state that is copied, and so the last that it hears is the one that holds.
    package func copyBlockToKeys(
        of subject: SubjectTag, announce: (_ isBlocked: Bool) async throws(StoreUnavailable) -> Void = { _ in }
    ) async throws(StoreUnavailable) {
        var copied: Bool?
        while case let current = try await isBlocked(subject).value, current != copied {
            // The index may name keys of other subjects.
            let keys = try await find(index.ids(of: subject).value).compactMap { $0?.subject.tag == subject ? $0 : nil }
            let changes = keys.map { key in
                let command = RedisCommand(KeyScripts.setBlocked, keyCount: 1).adding(keyspace.key(key.publicKey.id))
                return redis.perform(command.adding(key.subject.bytes).adding(current ? 1 : 0).durable())
            }
            try await values(of: changes)
            try await announce(current)
            copied = current
        }
    }
}
