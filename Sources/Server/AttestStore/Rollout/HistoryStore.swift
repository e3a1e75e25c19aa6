package import AttestModel
package import AttestRedis
import AttestSupport
package import FoundationEssentials

/// One app's requests over time, by the minute and by the hour, for each action and for all together.
///
/// A hash holds thirty steps of one series. That is small enough for Redis's compact encoding, and a month takes 25 reads.
package struct HistoryStore {
    /// The raw values are the seconds in a step.
    package enum Resolution: Int, CaseIterable {
        case minutes = 60
        case hours = 3600

        package var keptSeconds: Int {
            self == .minutes ? 6 * 3600 : 30 * 86400
        }
    }

    private static let stepsInABlock = 30
    private static let format = "1"
    private static var columns: [(letter: String, count: WritableKeyPath<RequestCounts, UInt64>)] {
        [("r", \.requests), ("v", \.verified), ("w", \.wouldDeny), ("d", \.denied)]
    }

    /// KEYS: hashes. ARGV: for each, the seconds to keep it, the start of its fields' names, and an amount for each column.
    private static let add = RedisScript(
        """
        local COLUMNS = {\(columns.map { "'\($0.letter)'" }.joined(separator: ", "))}
        for position, hash in ipairs(KEYS) do
          local before = (position - 1) * (2 + #COLUMNS)
          for column, letter in ipairs(COLUMNS) do
            local amount = ARGV[before + 2 + column]
            if amount ~= '0' then redis.call('HINCRBY', hash, ARGV[before + 2] .. letter, amount) end
          end
          redis.call('EXPIRE', hash, ARGV[before + 1])
        end
        return 1
        """)

    private let redis: RedisClient
    private let keyspace: Keyspace

    package init(redis: RedisClient, keyspace: Keyspace) {
        self.redis = redis
        self.keyspace = keyspace
    }

    /// `series` is by action, with the sum of all under the empty name. Minutes count from 1970.
    package func add(_ series: [String: RequestCounts], toMinute minute: Int) -> StoreOperation<Void> {
        var hashes: [[UInt8]] = []
        var arguments: [String] = []
        for resolution in Resolution.allCases {
            let step = minute * 60 / resolution.rawValue
            let lifetime = resolution.keptSeconds + (Self.stepsInABlock + 1) * resolution.rawValue
            for (action, counts) in series {
                hashes.append(hash(of: action, at: resolution, block: step / Self.stepsInABlock))
                arguments += ["\(lifetime)", "\(Self.format):\(step % Self.stepsInABlock):"]
                arguments += Self.columns.map { "\(counts[keyPath: $0.count])" }
            }
        }
        let command = RedisCommand(Self.add, keyCount: hashes.count).adding(each: hashes)
        return redis.perform(command.adding(each: arguments.map { Array($0.utf8) }))
    }

    /// By step, which counts from 1970. A step without requests is left out.
    package func counts(of action: String, at resolution: Resolution, steps: ClosedRange<Int>)
        async throws(StoreUnavailable) -> [Int: RequestCounts]
    {
        let blocks = steps.lowerBound / Self.stepsInABlock...steps.upperBound / Self.stepsInABlock
        let reads = blocks.map { block in
            let command = RedisCommand("HGETALL").adding(hash(of: action, at: resolution, block: block))
            return StoreOperation(redis.send(command)) { (reply) throws(StoreUnavailable) in
                try reply.strings().map { String(decoding: $0, as: UTF8.self) }
            }
        }
        let columns = Self.columns
        var counts: [Int: RequestCounts] = [:]
        for (block, texts) in zip(blocks, try await values(of: reads)) {
            for position in stride(from: 0, to: texts.count - 1, by: 2) {
                let parts = texts[position].split(separator: ":")
                guard parts.count == 3, parts[0] == Self.format, let offset = UInt8(parts[1]),
                    let column = columns.first(where: { $0.letter == parts[2] })
                else { continue }
                let step = block * Self.stepsInABlock + Int(offset)
                guard steps.contains(step) else { continue }
                counts[step, default: RequestCounts()][keyPath: column.count] = UInt64(texts[position + 1]) ?? 0
            }
        }
        return counts
    }

    private func hash(of action: String, at resolution: Resolution, block: Int) -> [UInt8] {
        keyspace.history(stepSeconds: resolution.rawValue, block: block, action: action)
    }
}

extension HistoryStore {
    /// By the minute if those are kept for long enough, and otherwise by the hour.
    package func history(of action: String, over window: Duration, at now: Date) async throws(StoreUnavailable)
        -> RequestHistory
    {
        let resolution: Resolution = window <= .seconds(Resolution.minutes.keptSeconds) ? .minutes : .hours
        let stepSeconds = Double(resolution.rawValue)
        let current = Int(now.timeIntervalSince1970 / stepSeconds)
        let first = current - Int((window.inSeconds / stepSeconds).rounded(.up))
        let counts = try await counts(of: action, at: resolution, steps: first...current)
        let points = counts.sorted { $0.key < $1.key }.map { step, counts in
            (Date(timeIntervalSince1970: Double(step) * stepSeconds), counts)
        }
        return RequestHistory(step: .seconds(resolution.rawValue), points: points)
    }
}
