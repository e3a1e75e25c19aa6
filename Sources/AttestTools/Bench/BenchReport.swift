import AttestEncoding

/// One timed window of `Assert` calls.
struct BenchRound: Sendable {
    /// CPU time for one call. Known only for a server that the benchmark started.
    struct Cost: Sendable {
        let server: Duration
        let redis: Duration
        let bareVerification: Duration

        var efficiency: Double {
            bareVerification / (server + redis)
        }
    }

    let latencies: [Duration]
    let elapsed: Duration
    let cost: Cost?

    var rate: Double {
        Double(latencies.count) / elapsed.inSeconds
    }

    var line: String {
        let costs = cost.map {
            "; attestd \(microseconds($0.server)), Redis \(microseconds($0.redis)), "
                + "bare check \(microseconds($0.bareVerification))"
        }
        return "\(grouped(Int(rate))) assertions/s\(costs ?? "")"
    }

    private func microseconds(_ time: Duration) -> String {
        "\(fixed(time.inSeconds * 1e6, decimals: 1)) us"
    }
}

/// The figures over all rounds.
struct BenchReport: Sendable {
    let rounds: [BenchRound]
    let redisBytesPerKey: Int?
    let keepsReceipts: Bool

    var text: String {
        let latencies = rounds.flatMap(\.latencies).sorted()
        let marks: KeyValuePairs<String, Double> = ["p50": 0.5, "p90": 0.9, "p99": 0.99, "p99.9": 0.999, "max": 1]
        let spread = marks.map {
            "\($0) \(fixed(percentile($1, ofSorted: latencies).inSeconds * 1000, decimals: 2)) ms"
        }
        let efficiencies = rounds.compactMap(\.cost?.efficiency).sorted()
        let efficiency =
            efficiencies.isEmpty
            ? "not measured, since the server's CPU time is known only for one that bench starts"
            : "\(fixed(percentile(0.5, ofSorted: efficiencies), decimals: 2)) "
                + "(CPU time of a bare P-256 verification / that of attestd and Redis for a call)"
        let memory = redisBytesPerKey.map {
            "Redis memory  \(grouped($0)) bytes a key, \(keepsReceipts ? "with" : "without") its receipt"
        }
        let lines = [
            "verified      all \(grouped(latencies.count)) assertions",
            "throughput    \(grouped(Int(percentile(0.5, ofSorted: rounds.map(\.rate).sorted())))) assertions/s",
            "latency       \(spread.joined(separator: ", "))", "efficiency    \(efficiency)", memory,
        ]
        return lines.compactMap { $0 }.joined(separator: "\n")
    }
}

/// By nearest rank. `values` may not be empty.
func percentile<Value>(_ share: Double, ofSorted values: [Value]) -> Value {
    values[max(0, Int((share * Double(values.count)).rounded(.up)) - 1)]
}
