import AttestCrypto
import AttestNetworking
import AttestRedis
import AttestSupport

/// The CPU time of one bare OpenSSL P-256 verification, taken with every CPU busy, as they are under load.
func bareVerificationTime() -> Duration {
    let times = parallelMap(usableCPUCount()) { _ in
        let key = SigningKey()
        let message = secureRandomBytes(32)
        let count = 1000
        let signature = key.sign(message)
        let digest = sha256(message)
        let verifier = BareVerifier(for: key)
        let start = Moment.threadCPUTime
        for _ in 0..<count {
            let holds = verifier.isSignature(signature, ofDigest: digest)
            guard holds else { fatalError("the benchmark's signature does not verify") }
        }
        return (Moment.threadCPUTime - start) / count
    }
    return times.reduce(.zero, +) / times.count
}

/// What a server and its Redis have used so far.
struct Usage {
    var serverTime = Duration.zero
    var redisTime = Duration.zero
    /// How often Redis has read from a client. With one call in flight, that is the number of round trips.
    var redisReads = 0

    mutating func add(from start: Usage, to end: Usage) {
        serverTime += end.serverTime - start.serverTime
        redisTime += end.redisTime - start.redisTime
        redisReads += end.redisReads - start.redisReads
    }
}

extension BenchPlan.Processes {
    func usage(asking client: RedisClient?) async throws -> Usage {
        Usage(
            serverTime: try ProcessUsage(of: server).totalCPUTime, redisTime: try ProcessUsage(of: redis).totalCPUTime,
            redisReads: try await client?.figures(["total_reads_processed"], in: "stats")[0] ?? 0)
    }
}

extension RedisClient {
    /// Leaves out the buffers of clients and of the append-only file, which come and go with the load.
    func bytesInUse() async throws -> Int {
        let bytes = try await figures(["used_memory", "mem_clients_normal", "mem_aof_buffer"], in: "memory")
        return bytes[0] - bytes[1] - bytes[2]
    }

    fileprivate func figures(_ names: [String], in section: String) async throws -> [Int] {
        let facts = try await send(RedisCommand("INFO").adding(section)).value.infoFields
        return try names.map { name in
            guard let value = facts[name].flatMap({ Int($0) }) else {
                throw ToolFailure("Redis did not report \(name)")
            }
            return value
        }
    }
}
