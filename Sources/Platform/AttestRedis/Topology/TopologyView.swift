import AttestNetworking

/// A run of hash slots, and the primary that has them.
struct Shard: Hashable {
    static let slotCount = 16384
    static let allSlots = 0...slotCount - 1

    let slots: ClosedRange<Int>
    let primary: Endpoint
}

/// What one Sentinel, or one node of a Cluster, believes about where the data is.
struct TopologyView {
    /// Redis gives each failover a higher epoch than any before it, so the claim with the highest is the latest.
    struct Claim: Hashable {
        let shard: Shard
        let epoch: UInt64
    }

    var claims: [Claim] = []
    /// A Cluster's primaries and replicas.
    var members: [Endpoint] = []
    /// The names that nodes announce beside their addresses.
    var hostNames: [Endpoint: String] = [:]
    var nodeIDs: [Endpoint: String] = [:]
}

extension TopologyView {
    /// Reads the replies to CLUSTER SLOTS and CLUSTER NODES. Without the second, every epoch is 0.
    init(slots: RedisReply, nodes: RedisReply?, from source: Endpoint) throws(RedisFailure) {
        guard case .array(let entries) = slots, !entries.isEmpty else { throw RedisFailure("it knows of no slots") }
        let notUnderstood = RedisFailure("its list of slots is not understood")
        let epochs = Self.epochsByNodeID(in: nodes?.text ?? "")
        for entry in entries {
            // Each entry is a first and a last slot, the primary, and then its replicas.
            guard case .array(let parts) = entry, parts.count >= 3,
                let first = parts[0].wholeNumber, let last = parts[1].wholeNumber,
                first >= 0, first <= last, last < Shard.slotCount,
                let primary = NodeEntry(parts[2], from: source)
            else { throw notUnderstood }
            let shard = Shard(slots: Int(first)...Int(last), primary: primary.endpoint)
            claims.append(Claim(shard: shard, epoch: primary.id.flatMap { epochs[$0] } ?? 0))
            for node in parts[2...].compactMap({ NodeEntry($0, from: source) }) {
                members.append(node.endpoint)
                hostNames[node.endpoint] = node.hostName
                nodeIDs[node.endpoint] = node.id
            }
        }
    }

    /// Each line of CLUSTER NODES has a node's identifier as its first field, and its epoch as its seventh.
    private static func epochsByNodeID(in text: String) -> [String: UInt64] {
        let epochField = 6
        var epochs: [String: UInt64] = [:]
        for line in text.split(whereSeparator: \.isNewline) {
            let fields = line.split(separator: " ", maxSplits: epochField + 1)
            if fields.count > epochField { epochs[String(fields[0])] = UInt64(fields[epochField]) }
        }
        return epochs
    }
}

/// A node as Redis lists it: a host and a port, and in a Cluster also an identifier and a list of further facts.
struct NodeEntry {
    let endpoint: Endpoint
    let id: String?
    let hostName: String?

    init?(_ reply: RedisReply, from source: Endpoint) {
        guard case .array(let parts) = reply, parts.count >= 2, let port = parts[1].wholeNumber,
            let endpoint = Endpoint(redirect: "\(parts[0].text ?? ""):\(port)", from: source)
        else { return nil }
        self.endpoint = endpoint
        id = parts.count > 2 ? parts[2].text : nil
        hostName = parts.count > 3 ? parts[3].field("hostname")?.text : nil
    }
}

extension Endpoint {
    /// Redis writes an IPv6 address without brackets, and no host to mean the one that was asked.
    init?(redirect text: String, from asked: Endpoint) {
        guard let colon = text.lastIndex(of: ":"), let port = UInt16(text[colon...].dropFirst()),
            case .tcp(let askedHost, _) = asked
        else { return nil }
        let host = colon == text.startIndex ? askedHost : String(text[..<colon])
        self.init(hostAndPort: host.contains(":") ? "[\(host)]:\(port)" : "\(host):\(port)")
    }
}
