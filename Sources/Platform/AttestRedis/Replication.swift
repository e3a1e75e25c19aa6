import AttestNetworking
import AttestSupport

extension RedisClient {
    /// A replica reports once a second by itself, so this is also enough for a Redis without WAIT.
    private static let timeForReplicas = Duration.milliseconds(1500)

    /// Makes a change, and returns once every attached replica has it. Other commands do not wait meanwhile.
    ///
    /// The outer result is a failure if the change was made but may not last.
    package func replicating<Value, Failure>(_ change: () async throws(Failure) -> Value) async throws(Failure)
        -> Result<Value, RedisFailure>
    {
        let peersBefore = primaries.flatMap(\.peers)
        let value = try await change()
        var failure: RedisFailure?
        // A primary without a connection has acknowledged nothing, unless it has lost one that it had before.
        await loop.forEachConcurrently(primaries.filter(\.isConnected)) { [self] node in
            do throws(RedisFailure) {
                try await awaitReplicas(of: node)
            } catch {
                failure = error
            }
        }
        let peersAfter = primaries.flatMap(\.peers)
        guard peersBefore.allSatisfy({ peer in peersAfter.contains { $0 === peer } }) else {
            return .failure(RedisFailure("a connection to a primary ended during the change"))
        }
        return failure.map(Result.failure) ?? .success(value)
    }

    private func awaitReplicas(of node: RedisNode) async throws(RedisFailure) {
        guard node.peers.first?.runID != nil else { return }
        let deadline = Moment.now + Self.timeForReplicas
        let start = try await Replication(of: node)
        var lagging = start.replicas(behind: start)
        guard lagging > 0 else { return }

        // WAIT makes Redis ask its replicas to report at once. It holds up its connection, and so gets its own.
        let asker = try await RedisConnection.open(
            to: node.endpoint, announcedName: router?.hostName(of: node.endpoint), settings, on: loop)
        defer { asker.close(because: "the replicas have reported") }
        _ = asker.ask(RedisCommand("WAIT").adding(start.offsetsOfReplicas.count + 1).adding(1))

        var pause = Duration.milliseconds(1)
        while lagging > 0, Moment.now < deadline {
            await loop.sleep(for: pause)
            pause = min(pause * 2, .milliseconds(50))
            lagging = try await Replication(of: node).replicas(behind: start)
        }
        guard lagging > 0 else { return }
        let failure = RedisFailure(
            "\(lagging) of the \(start.offsetsOfReplicas.count) replicas of \(node.endpoint) lacked the change after "
                + Self.timeForReplicas.text, refusal: .replicasMissing)
        report(failure, by: node.endpoint)
        throw failure
    }
}

/// How far a primary has written, and how far each of its replicas has come.
private struct Replication {
    let offset: Int
    /// By address. A replica that is still loading its first copy is left out, since nothing promotes such a one.
    private(set) var offsetsOfReplicas: [String: Int] = [:]

    init(of node: RedisNode) async throws(RedisFailure) {
        let info = try await node.ask(RedisCommand("INFO").adding("replication")).value.infoFields
        guard info["role"] != "slave" else { throw RedisFailure("the primary became a replica during the change") }
        offset = info["master_repl_offset"].flatMap { Int($0) } ?? 0
        // Each replica has a line such as slave0:ip=10.0.0.2,port=6379,state=online,offset=42,lag=0.
        for (name, line) in info where name.hasPrefix("slave") {
            let facts = line.split(separator: ",")
            guard facts.contains("state=online"), let reported = facts.first(where: { $0.hasPrefix("offset=") })
            else { continue }
            let address = facts.prefix(2).joined(separator: ",")
            let own = Int(reported.dropFirst("offset=".count)) ?? 0
            // Replicas behind one relay share an address, and the slowest then stands for them all.
            offsetsOfReplicas[address] = min(own, offsetsOfReplicas[address] ?? own)
        }
    }

    /// How many of the replicas that were attached at `start` lack what was written by then, or have gone.
    func replicas(behind start: Replication) -> Int {
        start.offsetsOfReplicas.keys.count { offsetsOfReplicas[$0] ?? -1 < start.offset }
    }
}
