import AttestSupport

/// One round's timed calls.
struct BenchRound: Sendable {
    /// Known only where the benchmark knows the processes. The times are CPU time for one call that was served.
    struct Cost: Sendable {
        let server: Duration
        let redis: Duration
        let redisReads: Double?
        let bareVerification: Duration
        /// attestd's, since it started.
        let peakMemory: Int

        var efficiency: Double {
            bareVerification / (server + redis)
        }
    }

    let timings: Timings
    let cost: Cost?

    var rate: Double {
        Double(timings.latencies.count) / timings.elapsed.inSeconds
    }

    var line: String {
        let costs = cost.map {
            "; attestd \(microseconds($0.server)), Redis \(microseconds($0.redis)), "
                + "bare check \(microseconds($0.bareVerification)); \($0.peakMemory / 1_000_000) MB"
        }
        return "\(grouped(Int(rate))) calls/s\(costs ?? "")"
    }

    private func microseconds(_ time: Duration) -> String {
        "\(fixed(time.inSeconds * 1e6, decimals: 1)) us"
    }
}

/// The figures over all rounds: medians of the rounds, and percentiles of the calls.
struct BenchReport: Sendable {
    private static let marks = [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("p999", 0.999), ("max", 1)]

    let plan: BenchPlan
    let rounds: [BenchRound]
    let redisBytesPerKey: Int?
    let keepsReceipts: Bool
    /// Nil for a server that the benchmark has not started.
    let signaturePath: String?

    var text: String {
        func spread(_ latencies: [Duration]) -> String {
            Self.milliseconds(latencies).map { "\($0) \(fixed($1, decimals: 2)) ms" }.joined(separator: ", ")
        }
        let efficiency = median(\.cost?.efficiency).map {
            "\(fixed($0, decimals: 2)) (CPU time of a bare P-256 verification / that of attestd and Redis for a call)"
        }
        let lines = [
            "checked       all \(grouped(served.count)) verdicts", signaturePath.map { "signatures    \($0)" },
            "throughput    \(grouped(Int(median(\.rate) ?? 0))) calls/s", "latency       \(spread(served))",
            shed.isEmpty ? nil : "shed          \(counted(shed.count, "call")), \(spread(shed))",
            "efficiency    \(efficiency ?? "not measured, since another server's CPU time needs --server-pid and --redis-pid")",
            redisBytesPerKey.map {
                "Redis memory  \(grouped($0)) bytes a key, \(keepsReceipts ? "with" : "without") its receipt"
            },
        ]
        return lines.compactMap { $0 }.joined(separator: "\n")
    }

    private var served: [Duration] {
        rounds.flatMap(\.timings.latencies)
    }

    private var shed: [Duration] {
        rounds.flatMap(\.timings.shedLatencies)
    }

    private func median<Value: Comparable>(_ figure: (BenchRound) -> Value?) -> Value? {
        let figures = rounds.compactMap(figure).sorted()
        return figures.isEmpty ? nil : percentile(0.5, ofSorted: figures)
    }

    private static func milliseconds(_ latencies: [Duration]) -> [(String, Double)] {
        let sorted = latencies.sorted()
        return sorted.isEmpty ? [] : marks.map { ($0, percentile($1, ofSorted: sorted).inSeconds * 1000) }
    }
}

// Programs read these names, so none may change.
extension BenchReport {
    private struct Figures: Encodable {
        let workload: String
        let front: String
        let signaturePath: String?
        let keys: Int
        let offeredPerSecond: Int?
        let calls: Int
        let shedCalls: Int
        let callsPerSecond: Double?
        let latencyMs: [String: Double]
        let shedLatencyMs: [String: Double]
        let efficiency: Double?
        let serverCpuUs: Double?
        let redisCpuUs: Double?
        let redisReadsPerCall: Double?
        let bareCheckUs: Double?
        /// At the end of each round.
        let serverPeakBytes: [Int]
        let redisBytesPerKey: Int?
    }

    var json: String {
        get throws {
            func microseconds(_ time: (BenchRound) -> Duration?) -> Double? { median(time).map { $0.inSeconds * 1e6 } }
            return try jsonLine(
                Figures(
                    workload: plan.workload.rawValue, front: plan.front.rawValue, signaturePath: signaturePath,
                    keys: plan.keys,
                    offeredPerSecond: plan.rate, calls: served.count,
                    shedCalls: shed.count, callsPerSecond: median(\.rate),
                    latencyMs: Dictionary(uniqueKeysWithValues: Self.milliseconds(served)),
                    shedLatencyMs: Dictionary(uniqueKeysWithValues: Self.milliseconds(shed)),
                    efficiency: median(\.cost?.efficiency), serverCpuUs: microseconds(\.cost?.server),
                    redisCpuUs: microseconds(\.cost?.redis), redisReadsPerCall: median(\.cost?.redisReads),
                    bareCheckUs: microseconds(\.cost?.bareVerification),
                    serverPeakBytes: rounds.compactMap(\.cost?.peakMemory), redisBytesPerKey: redisBytesPerKey))
        }
    }
}

/// By nearest rank. `values` may not be empty.
func percentile<Value>(_ share: Double, ofSorted values: [Value]) -> Value {
    values[max(0, Int((share * Double(values.count)).rounded(.up)) - 1)]
}
