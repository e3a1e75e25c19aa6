import AttestCrypto
package import AttestNetworking
import AttestSupport

/// The process at the other end of one connection.
package final class RedisPeer: Sendable {
    /// A digest of its `run_id`, which is new at each start. Nil if it does not answer INFO.
    package let runID: UInt64?
    package let connectedAt = Moment.now
    /// Nil if it does not say.
    let hasAppendOnlyFile: Bool?

    init(info: [String: String]) {
        runID = info["run_id"].map(digest)
        hasAppendOnlyFile = info["aof_enabled"].map { $0 != "0" }
    }
}

extension RedisClient {
    /// The open connections to each primary, by a digest of its name in the Cluster. A lone primary has no name.
    package var peersOfPrimaries: [UInt64: [RedisPeer]] {
        let named = primaries.map { node in (digest(of: router?.nodeName(of: node.endpoint) ?? ""), node.peers) }
        return Dictionary(named, uniquingKeysWith: +)
    }

    /// Asks the Sentinels or the Cluster where the primaries are now. If they do not answer, the last layout stays.
    package func refreshLayout() async {
        try? await router?.refreshNow()
    }

    /// Returns once the layout is fresh, and each primary is connected or has failed to connect.
    package func awaitPrimaries() async {
        await refreshLayout()
        for ping in primaries.map({ $0.ask(RedisCommand("PING")) }) { await ping.settled() }
    }

    /// Says what attestd cannot promise with the primaries as they are set up.
    package func warnOfRisksToData() {
        for node in primaries {
            guard let peer = node.peers.first else { continue }
            if peer.runID == nil {
                log.warning(
                    "Redis does not answer INFO, so each new connection ends the era, and attestd can neither wait for replicas nor rule out eviction: allow INFO",
                    ["redis": "\(node.endpoint)"])
            }
            if peer.hasAppendOnlyFile == false {
                log.warning(
                    "Redis has no persistence but its snapshots, so a restart loses enrolments and blocks: set appendonly yes",
                    ["redis": "\(node.endpoint)"])
            }
        }
    }
}

private func digest(of text: String) -> UInt64 {
    sha256(Array(text.utf8)).prefix(8).bigEndianValue
}
