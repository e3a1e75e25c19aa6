import AttestEncoding
package import AttestRedis
package import AttestVerifier
package import FoundationEssentials

/// One app's keys, with their counters, receipts and subject index.
package struct KeyStore {
    package enum CounterOutcome: Equatable, Sendable {
        case accepted
        case replayed(highest: UInt32)
        /// The counter was fresh, and is now used.
        case rateLimited(wait: Duration)
        case keyRevoked
        /// The key was deleted after it was read.
        case keyGone
    }

    /// Where a key is stored, for a call that goes there twice.
    package struct Address {
        package let id: KeyID
        fileprivate let name: [UInt8]
    }

    private let redis: RedisClient
    private let keyspace: Keyspace

    package init(redis: RedisClient, keyspace: Keyspace) {
        self.redis = redis
        self.keyspace = keyspace
    }

    package func address(of id: KeyID) -> Address {
        Address(id: id, name: keyspace.key(id))
    }

    package func find(_ id: KeyID) -> StoreOperation<EnrolledKey?> {
        find(at: address(of: id))
    }

    package func find(at address: Address) -> StoreOperation<EnrolledKey?> {
        StoreOperation(redis.send(RedisCommand("GET").adding(address.name)), interpret: Self.key)
    }

    /// Stores the key unless one with its identifier is there, in which case it returns that one.
    package func enrol(_ key: EnrolledKey, receipt: VerifiedReceipt?) async throws(StoreUnavailable) -> EnrolledKey? {
        let id = key.publicKey.id
        // These live in other slots, so they go first: a failure then leaves a spare entry, never a key that its
        // subject's index lacks or a receipt without its certificates.
        let certificates = receipt?.signerCertificates ?? []
        for write in [updateIndex(of: key.subject, with: id, present: true)] + certificates.map(share) {
            try await write.value
        }
        let packed = receipt.map { PackedReceipt($0.bytes, sharing: certificates).record } ?? []
        let command = RedisCommand(KeyScripts.enrol, keyCount: 2).adding(keyspace.key(id)).adding(keyspace.receipt(id))
            .adding(key.record).adding(packed)
        let existing = try await StoreOperation(redis.send(command), interpret: Self.key).value
        if let existing, existing.subject != key.subject {
            try? await updateIndex(of: key.subject, with: id, present: false).value
        }
        return existing
    }

    /// Accepts a counter at most once, if it is above the highest or at most `window` below it.
    /// Unless `perMinute` is 0, a fresh counter also draws from the key's bucket.
    package func advanceCounter(
        at address: Address, heldBy subject: Subject, to counter: UInt32, window: UInt8, perMinute: UInt32, now: Date
    ) -> StoreOperation<CounterOutcome> {
        var request: [UInt8] = []
        request.reserveCapacity(9 + subject.bytes.count)
        request.append(bigEndian: UInt64(counter), width: 4)
        request.append(bigEndian: UInt64(now.timeIntervalSince1970), width: 4)
        request.append(window)
        request += subject.bytes
        let command =
            perMinute == 0
            ? RedisCommand(KeyScripts.advanceCounter, keyCount: 1).adding(address.name).adding(request)
            : RedisCommand(KeyScripts.advanceCounterAndDraw, keyCount: 2).adding(address.name)
                .adding(keyspace.assertions(of: address.id)).adding(request).adding(Int(perMinute))
        return StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in
            switch reply {
            case .integer(-1): .accepted
            case .integer(-2): .keyGone
            case .integer(-3): .keyRevoked
            case .integer(let highest) where highest >= 0: .replayed(highest: UInt32(clamping: highest))
            case .integer(let code): .rateLimited(wait: .milliseconds(-10 - code))
            default: throw StoreUnavailable(unexpected: reply)
            }
        }
    }

    /// The subject's keys, oldest first. The index may name others, so each record has the last word.
    package func keys(of subject: Subject) async throws(StoreUnavailable) -> [EnrolledKey] {
        guard let index = try await read(keyspace.index(of: subject)).value else { return [] }
        guard index.first == 1, index.count % 32 == 1 else {
            throw StoreUnavailable(unreadable: "subject index", format: index.first)
        }
        let lookups = stride(from: 1, to: index.count, by: 32).map { find(KeyID(digest: Array(index[$0..<$0 + 32]))) }
        var keys: [EnrolledKey] = []
        for lookup in lookups {
            if let key = try await lookup.value, key.subject == subject { keys.append(key) }
        }
        return keys
    }

    /// The key's receipt, byte for byte.
    package func receipt(of id: KeyID) async throws(StoreUnavailable) -> [UInt8]? {
        guard let record = try await read(keyspace.receipt(id)).value else { return nil }
        let packed = try PackedReceipt(record: record)
        var certificates: [[UInt8]?] = []
        for lookup in packed.digests.map({ read(keyspace.certificate(digest: $0)) }) {
            certificates.append(try await lookup.value)
        }
        return try packed.restored(from: certificates)
    }

    private func updateIndex(of subject: Subject, with id: KeyID, present: Bool) -> StoreOperation<Void> {
        let command = RedisCommand(KeyScripts.updateIndex, keyCount: 1).adding(keyspace.index(of: subject))
            .adding(id.bytes).adding(present ? 1 : 0)
        return StoreOperation(redis.send(command)) { _ in }
    }

    /// Sent with every receipt, since Redis may have been emptied since the last.
    private func share(_ certificate: [UInt8]) -> StoreOperation<Void> {
        let command = RedisCommand("SET").adding(keyspace.certificate(digest: PackedReceipt.digest(of: certificate)))
            .adding(PackedReceipt.record(ofCertificate: certificate)).adding("NX")
        return StoreOperation(redis.send(command)) { _ in }
    }

    private func read(_ name: [UInt8]) -> StoreOperation<[UInt8]?> {
        StoreOperation(redis.send(RedisCommand("GET").adding(name))) { (reply) throws(StoreUnavailable) in
            try reply.string()
        }
    }

    private static func key(_ reply: RedisReply) throws(StoreUnavailable) -> EnrolledKey? {
        try reply.string().map(EnrolledKey.init)
    }
}
