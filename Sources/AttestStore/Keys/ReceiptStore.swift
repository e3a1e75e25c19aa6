import AttestRedis
package import AttestVerifier

/// One app's receipts, and the certificates that they share.
package struct ReceiptStore {
    let redis: RedisClient
    let keyspace: Keyspace

    /// The keys' receipts, byte for byte and in the same order.
    package func find(_ ids: [KeyID]) async throws(StoreUnavailable) -> [[UInt8]?] {
        let receipts = try await values(of: ids.map { redis.read(keyspace.receipt($0)) })
            .map { (record) throws(StoreUnavailable) in try record.map(PackedReceipt.init) }
        let digests = Array(Set(receipts.flatMap { $0?.digests ?? [] }))
        let records = try await values(of: digests.map { redis.read(keyspace.certificate(digest: $0)) })
        let certificates = Dictionary(uniqueKeysWithValues: zip(digests, records))
        return try receipts.map { (receipt) throws(StoreUnavailable) in
            try receipt?.restored(from: receipt?.digests.map { certificates[$0] ?? nil } ?? [])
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

    /// They go before every receipt, since Redis may have been emptied since the last.
    func shareCertificates(of receipts: [VerifiedReceipt]) -> [StoreOperation<Void>] {
        Set(receipts.flatMap(\.signerCertificates)).map { certificate in
            let name = keyspace.certificate(digest: PackedReceipt.digest(of: certificate))
            return redis.perform(
                RedisCommand("SET").adding(name).adding(PackedReceipt.record(ofCertificate: certificate)).adding("NX")
                    .durable())
        }
    }
}
