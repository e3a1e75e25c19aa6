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
            var reader = index.reader(of: subject)
            try await setBlocked(current, on: reader.nextPage(), of: subject)
            // The tokens of a subject with very many keys must not wait for all of those.
            if reader.hasMore { try await announce(current) }
            while reader.hasMore { try await setBlocked(current, on: reader.nextPage(), of: subject) }
            try await announce(current)
            copied = current
        }
    }

    private func setBlocked(_ isBlocked: Bool, on ids: [KeyID], of subject: SubjectTag) async throws(StoreUnavailable) {
        let changes = try await find(ids, heldBy: subject).filter { $0.isBlocked != isBlocked }.map { key in
            let command = RedisCommand(KeyScripts.setBlocked, keyCount: 1).adding(keyspace.key(key.publicKey.id))
            return redis.perform(command.adding(key.subject.bytes).adding(isBlocked ? 1 : 0).durable())
        }
        try await values(of: changes)
    }
}
