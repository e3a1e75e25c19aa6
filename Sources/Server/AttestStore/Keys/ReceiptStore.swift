package import AttestModel
import AttestRedis
package import AttestVerifier

/// One app's receipts, and the certificates that they share.
package struct ReceiptStore {
    let redis: RedisClient
    let keyspace: Keyspace

    package typealias Lookup = Result<[UInt8]?, StoreUnavailable>

    /// The key's receipt, byte for byte.
    package func find(_ id: KeyID) async throws(StoreUnavailable) -> [UInt8]? {
        try await findEach([id])[0].get()
    }

    /// The keys' receipts in the same order, in two round trips. One that fails does not affect the others.
    package func findEach(_ ids: [KeyID]) async -> [Lookup] {
        var receipts: [Result<PackedReceipt?, StoreUnavailable>] = []
        for read in ids.map({ redis.read(keyspace.receipt($0)) }) {
            let record = await read.settled().outcome
            receipts.append(Result { () throws(StoreUnavailable) in try record.get().map(PackedReceipt.init) })
        }
        let digests = Set(receipts.flatMap { (try? $0.get())?.digests ?? [] })
        let certificates = Dictionary(
            uniqueKeysWithValues: digests.map { ($0, redis.read(keyspace.certificate(digest: $0))) })
        for read in certificates.values { _ = await read.settled() }
        return receipts.map { receipt in
            Result { () throws(StoreUnavailable) in
                try receipt.get()?.restored { (digest) throws(StoreUnavailable) in try certificates[digest]?.current() }
            }
        }
    }

    /// Stores the receipt and its metric unless the key has later ones. Returns the key, if it is still there.
    package func replace(of id: KeyID, with receipt: VerifiedReceipt, reporting risk: Risk)
        async throws(StoreUnavailable) -> EnrolledKey?
    {
        try await values(of: shareCertificates(of: [receipt]))
        let command = RedisCommand(KeyScripts.replaceReceipt, keyCount: 2)
            .adding(each: [keyspace.key(id), keyspace.receipt(id), risk.record, Self.record(of: receipt)])
        return try await StoreOperation(redis.send(command), interpret: KeyStore.key).value
    }

    static func record(of receipt: VerifiedReceipt) -> [UInt8] {
        PackedReceipt(receipt.bytes, sharing: receipt.signerCertificates).record
    }

    /// The certificates are written before every receipt, because Redis may have been emptied since the last one.
    func shareCertificates(of receipts: [VerifiedReceipt]) -> [StoreOperation<Void>] {
        Set(receipts.flatMap(\.signerCertificates)).map { certificate in
            let name = keyspace.certificate(digest: PackedReceipt.digest(of: certificate))
            return redis.perform(
                RedisCommand("SET").adding(name).adding(PackedReceipt.record(ofCertificate: certificate)).adding("NX")
                    .durable())
        }
    }
}
