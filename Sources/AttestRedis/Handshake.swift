package import AttestNetworking
import AttestSystem

extension RedisConnection {
    /// Returns once the server has accepted the credentials and answered.
    static func open(to endpoint: Endpoint, _ settings: RedisSettings, on loop: EventLoop) async throws(RedisFailure)
        -> RedisConnection
    {
        let descriptor: Int32
        do {
            descriptor = try await loop.dial(endpoint, timeout: settings.timeout)
        } catch {
            throw RedisFailure(error.description)
        }
        let tls = settings.tls.map { TLSSession($0, to: endpoint) }
        let connection = RedisConnection(
            Socket(owning: descriptor, on: loop, tls: tls, readsWhileBackedUp: true), to: endpoint, on: loop,
            settings: settings)
        var greetings: [RedisCommand] = []
        if let password = settings.password {
            greetings.append(RedisCommand("AUTH").adding(settings.user ?? "default").adding(password))
        }
        if settings.database != 0 { greetings.append(RedisCommand("SELECT").adding(Int(settings.database))) }
        // PING fails while Redis loads its data or wants a password.
        greetings.append(RedisCommand("PING"))
        do {
            for greeting in greetings.map(connection.ask) { _ = try await greeting.value }
        } catch {
            connection.close(because: error.description)
            throw error
        }
        return connection
    }

    /// A replica would answer reads from behind, and so call a new key unknown.
    static func open(toPrimary endpoint: Endpoint, _ settings: RedisSettings, on loop: EventLoop)
        async throws(RedisFailure) -> RedisConnection
    {
        let connection = try await open(to: endpoint, settings, on: loop)
        // Unlike ROLE, HELLO is open to every user. A proxy may lack it, and a Cluster's replica redirects.
        guard settings.layout != .cluster,
            case .array(let facts) = try? await connection.ask(RedisCommand("HELLO").adding(2)).value,
            let role = facts.map(\.text).drop(while: { $0 != "role" }).dropFirst().first, role != "master"
        else { return connection }
        let failure = RedisFailure("the server is a read-only replica")
        connection.close(because: failure.description)
        throw failure
    }

    func ask(_ command: RedisCommand) -> PendingReply {
        let pending = PendingReply(command: command)
        send(pending)
        return pending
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
