import AttestEncoding
import AttestNetworking

/// A run of hash slots, and the primary that has them.
struct Shard: Equatable {
    static let slotCount = 16384

    let slots: ClosedRange<Int>
    let primary: Endpoint
}

/// Asks the Sentinels, or a Cluster's nodes, where the primaries are. It stays with one for as long as that one serves.
final class Informant {
    private var settings: RedisSettings
    private let loop: EventLoop
    private let seeds: [Endpoint]
    /// The first is the one to ask.
    private var candidates: [Endpoint]
    private var connection: RedisConnection?

    init(_ settings: RedisSettings, on loop: EventLoop) {
        (self.settings, self.loop) = (settings, loop)
        if case .sentinel(let sentinel) = settings.layout {
            seeds = sentinel.addresses
            (self.settings.user, self.settings.password, self.settings.database) = (sentinel.user, sentinel.password, 0)
        } else {
            seeds = [settings.endpoint]
        }
        candidates = seeds
    }

    /// Sorted by slot, and never empty. One call at a time.
    func shards() async throws(RedisFailure) -> [Shard] {
        var failure = RedisFailure("there is nobody to ask")
        for endpoint in candidates {
            do {
                return try await shards(accordingTo: endpoint)
            } catch {
                failure = RedisFailure("cannot learn from \(endpoint) where the data is: \(error)")
                moveOn()
            }
        }
        throw failure
    }

    /// For when the answers lead nowhere, as those of a node that is cut off would.
    func moveOn() {
        close()
        candidates.append(candidates.removeFirst())
    }

    func close() {
        connection.take()?.close(because: "the client has moved on")
    }

    private func shards(accordingTo endpoint: Endpoint) async throws(RedisFailure) -> [Shard] {
        let current =
            if let connection, connection.isOpen { connection } else {
                try await RedisConnection.open(to: endpoint, settings, on: loop)
            }
        connection = current
        guard case .sentinel(let sentinel) = settings.layout else {
            return try read(slots: await current.ask(RedisCommand("CLUSTER").adding("SLOTS")).value, from: endpoint)
        }
        let question = RedisCommand("SENTINEL").adding("get-master-addr-by-name").adding(sentinel.master)
        guard let primary = Endpoint(try await current.ask(question).value, namedBy: endpoint) else {
            throw RedisFailure("it has no master named \(quoted(sentinel.master))")
        }
        return [Shard(slots: 0...Shard.slotCount - 1, primary: primary)]
    }

    /// Each entry is a first and a last slot, the primary, and then its replicas.
    private func read(slots reply: RedisReply, from informant: Endpoint) throws(RedisFailure) -> [Shard] {
        guard case .array(let entries) = reply, !entries.isEmpty else { throw RedisFailure("it knows of no slots") }
        var shards: [Shard] = []
        var members = [informant] + seeds
        for case .array(let entry) in entries {
            guard entry.count >= 3, case .integer(let first) = entry[0], case .integer(let last) = entry[1], first >= 0,
                first <= last, last < Shard.slotCount, let primary = Endpoint(entry[2], namedBy: informant)
            else { throw RedisFailure("its list of slots is not understood") }
            shards.append(Shard(slots: Int(first)...Int(last), primary: primary))
            members += entry[2...].compactMap { Endpoint($0, namedBy: informant) }
        }
        guard !shards.isEmpty else { throw RedisFailure("its list of slots is not understood") }
        // Those that stay keep their order, so that moving on comes to each in turn.
        let wanted = Set(members)
        var seen = Set<Endpoint>()
        candidates = (candidates + members).filter { wanted.contains($0) && seen.insert($0).inserted }
        return shards.sorted { $0.slots.lowerBound < $1.slots.lowerBound }
    }
}

extension Endpoint {
    /// Reads a host and a port.
    fileprivate init?(_ reply: RedisReply, namedBy informant: Endpoint) {
        guard case .array(let parts) = reply, parts.count >= 2 else { return nil }
        let port = if case .integer(let port) = parts[1] { "\(port)" } else { parts[1].text ?? "" }
        self.init(redirect: "\(parts[0].text ?? ""):\(port)", from: informant)
    }

    /// Redis writes an IPv6 address without brackets, and no host to mean the one that was asked.
    init?(redirect text: String, from asked: Endpoint) {
        guard let colon = text.lastIndex(of: ":"), let port = UInt16(text[colon...].dropFirst()),
            case .tcp(let askedHost, _) = asked
        else { return nil }
        let host = colon == text.startIndex ? askedHost : String(text[..<colon])
        self.init(hostAndPort: host.contains(":") ? "[\(host)]:\(port)" : "\(host):\(port)")
    }
}
