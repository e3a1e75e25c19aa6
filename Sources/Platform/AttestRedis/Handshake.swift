package import AttestNetworking
import AttestSupport

extension RedisConnection {
    /// Returns once the server has accepted the credentials and answered.
    /// `announcedName` is the host name that a Cluster gives for this node, beside its address.
    static func open(
        to endpoint: Endpoint, announcedName: String? = nil, _ settings: RedisSettings, on loop: EventLoop
    ) async throws(RedisFailure) -> RedisConnection {
        do {
            return try await open(to: endpoint, certifiedAs: settings.serverName, settings, on: loop)
        } catch {
            // A certificate may have the node's address or its name, and OpenSSL checks for only one at a time.
            guard let announcedName, settings.serverName == nil,
                error.description.hasPrefix(TLSFailure.refusedCertificate)
            else { throw error }
            return try await open(to: endpoint, certifiedAs: announcedName, settings, on: loop)
        }
    }

    /// Closes the connection and throws unless the server is a primary that can do what the settings ask.
    func checkServesAsPrimary(under settings: RedisSettings) async throws(RedisFailure) {
        do {
            // A Cluster's replica redirects by itself.
            if settings.layout != .cluster { try await checkIsNoReplica() }
            if settings.minReplicas > 0 { try await checkHasWait() }
            let info = try await askForInfo()
            try Self.checkEvictsNoKeys(info)
            peer = RedisPeer(info: info)
        } catch {
            close(because: error.description)
            throw error
        }
    }

    func ask(_ command: RedisCommand) -> PendingReply {
        let pending = PendingReply(command: command)
        send(pending)
        return pending
    }

    private static func open(
        to endpoint: Endpoint, certifiedAs name: String?, _ settings: RedisSettings, on loop: EventLoop
    ) async throws(RedisFailure) -> RedisConnection {
        let password = try await settings.passwordFile?.password(on: loop, timeout: settings.timeout)
        let descriptor: Int32
        do {
            descriptor = try await loop.dial(endpoint, timeout: settings.timeout)
        } catch {
            throw RedisFailure(error.description)
        }
        let certified = name.map { Endpoint.tcp(host: $0, port: 0) } ?? endpoint
        let tls = settings.tls.map { TLSSession($0, to: certified) }
        let socket = Socket(owning: descriptor, on: loop, tls: tls, readsWhileBackedUp: true)
        let connection = RedisConnection(socket, to: endpoint, on: loop, settings: settings)
        do {
            try await connection.greet(settings, password: password ?? settings.password)
        } catch {
            connection.close(because: error.description)
            throw error
        }
        return connection
    }

    private func greet(_ settings: RedisSettings, password: String?) async throws(RedisFailure) {
        var replies: [PendingReply] = []
        if let password {
            replies.append(ask(RedisCommand("AUTH").adding(settings.user ?? "default").adding(password)))
        }
        if settings.database != 0 {
            replies.append(ask(RedisCommand("SELECT").adding(Int(settings.database))))
        }
        // PING fails while Redis loads its data or wants a password.
        replies.append(ask(RedisCommand("PING")))
        do {
            for reply in replies { _ = try await reply.value }
        } catch {
            // It also fails while the disk is full. Redis still answers reads then, so the connection is of use.
            guard error.refusal == .diskFailing else { throw error }
        }
    }

    /// A replica would answer reads from behind, and so call a new key unknown.
    private func checkIsNoReplica() async throws(RedisFailure) {
        // Unlike ROLE, HELLO is open to every user. A proxy may lack it.
        let facts = try? await ask(RedisCommand("HELLO").adding(2)).value
        if let role = facts?.field("role")?.text, role != "master" {
            throw RedisFailure("the server is a read-only replica")
        }
    }

    /// It is empty if this user may not ask.
    private func askForInfo() async throws(RedisFailure) -> [String: String] {
        do {
            return try await ask(RedisCommand("INFO")).value.infoFields
        } catch {
            guard error.refusal != nil else { throw error }
            return [:]
        }
    }

    /// An evicted block or revoked key would let its holder back in, and nothing would show it.
    private static func checkEvictsNoKeys(_ info: [String: String]) throws(RedisFailure) {
        guard let policy = info["maxmemory_policy"], policy.hasPrefix("allkeys"), info["maxmemory"] != "0" else {
            return
        }
        var failure = RedisFailure(
            "its maxmemory-policy is \(escaped(policy)), so it would evict keys and blocks when it is full: "
                + "set maxmemory-policy noeviction")
        failure.needsOperator = true
        throw failure
    }

    /// Without this check the server would be ready, and then fail every proof.
    private func checkHasWait() async throws(RedisFailure) {
        do {
            // A wait for no replicas returns at once.
            _ = try await ask(RedisCommand("WAIT").adding(0).adding(1)).value
        } catch {
            guard error.refusal != nil else { throw error }
            // A Cluster's node that has just become a replica has the command, and will redirect.
            if error.description.contains("replica instances") { return }
            throw RedisFailure("redis.min_replicas needs the WAIT command, which this Redis refuses: \(error)")
        }
    }
}

/// One command to one server of any role, on a connection of its own.
package func askRedisOnce(_ command: RedisCommand, _ settings: RedisSettings, on loop: EventLoop)
    async throws(RedisFailure) -> RedisReply
{
    let connection = try await RedisConnection.open(to: settings.endpoint, settings, on: loop)
    defer { connection.close(because: "it has its answer") }
    return try await connection.ask(command).value
}
