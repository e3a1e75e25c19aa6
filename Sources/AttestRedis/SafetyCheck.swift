import AttestNetworking
import AttestSystem

extension RedisClient {
    /// Warns of each primary that may evict keys or lose them in a restart, if it will say.
    package func warnOfRisksToData() async {
        for node in primaries {
            let facts = (try? await node.ask(RedisCommand("INFO")).value)?.infoFields ?? [:]
            if let policy = facts["maxmemory_policy"], policy != "noeviction", facts["maxmemory"] != "0" {
                log.warning(
                    "Redis may evict keys: set maxmemory-policy noeviction",
                    ["redis": "\(node.endpoint)", "policy": policy])
            }
            if facts["aof_enabled"] == "0" {
                log.warning(
                    "Redis has no persistence but its snapshots, so a restart loses keys and counters: set appendonly yes",
                    ["redis": "\(node.endpoint)"])
            }
        }
    }
}
