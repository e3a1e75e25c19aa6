import AttestModel

/// An outcome together with the version that its app claimed.
struct SplitOutcome: Hashable {
    let outcome: Outcome
    let clientVersion: String

    func hash(into hasher: inout Hasher) {
        hasher.combine(outcome)
        if !clientVersion.isEmpty { hasher.combine(clientVersion) }
    }

    func row(count: UInt64) -> OutcomeCount {
        OutcomeCount(
            call: outcome.call, reason: outcome.reason, cohort: outcome.cohort,
            labels: RequestLabels(action: outcome.action, clientVersion: clientVersion, provider: outcome.provider),
            count: count,
            denied: outcome.isDenied ? count : 0)
    }
}

/// Counts by action and version, in bounded memory although devices can make versions up.
///
/// When there are too many, the least busy versions are counted as "other". No count is lost.
struct SplitCounts {
    /// For what a lane sends to Redis at once. Redis has its own bound for a minute.
    static let limitInAWrite = 400
    /// It keeps an answer to `GetStats` well within a client's usual limit of 4 MiB.
    static let limitInAnAnswer = 5000

    private let limit: Int
    /// Folding takes a sort, so it waits until this many rows have gathered.
    private var foldAt: Int
    private var counts: [SplitOutcome: UInt64] = [:]

    init(limit: Int) {
        self.limit = limit
        foldAt = 2 * limit
    }

    /// At most `limit` of them have a version of their own.
    var rows: [SplitOutcome: UInt64] {
        counts.count > limit ? folded : counts
    }

    var byStoredName: [String: UInt64] {
        Dictionary(rows.map { ($0.storedName, $1) }, uniquingKeysWith: +)
    }

    mutating func add(_ count: UInt64, to split: SplitOutcome) {
        counts[split, default: 0] += count
        guard counts.count >= foldAt else { return }
        counts = folded
        foldAt = counts.count + limit
    }

    private var folded: [SplitOutcome: UInt64] {
        var versions: [String: (count: UInt64, rows: Int)] = [:]
        for (split, count) in counts where !split.clientVersion.isEmpty {
            let soFar = versions[split.clientVersion] ?? (0, 0)
            versions[split.clientVersion] = (soFar.count + count, soFar.rows + 1)
        }
        var kept: Set<String> = [""]
        var roomLeft = limit
        for (version, share) in versions.sorted(by: { $0.value.count > $1.value.count }) where share.rows <= roomLeft {
            kept.insert(version)
            roomLeft -= share.rows
        }
        var result: [SplitOutcome: UInt64] = [:]
        for (split, count) in counts {
            let other = SplitOutcome(outcome: split.outcome, clientVersion: RequestLabels.otherVersions)
            result[kept.contains(split.clientVersion) ? split : other, default: 0] += count
        }
        return result
    }
}

// The names under which Redis has these counts. docs/reference/storage.md describes them.

extension Outcome {
    /// It leaves out the action and the provider.
    var storedName: String {
        "\(call.rawValue):\(reason.rawValue):\(cohort.rawValue):\(isDenied ? 1 : 0)"
    }

    /// Returns nil for what only a later version knows.
    init?(storedName: Substring) {
        let parts = storedName.split(separator: ":").map(String.init)
        guard (4...5).contains(parts.count), let call = CallKind(rawValue: parts[0]),
            let reason = UInt32(parts[1]).flatMap(Reason.init), let cohort = UInt32(parts[2]).flatMap(Cohort.init)
        else { return nil }
        self.init(call: call, reason: reason, cohort: cohort, isDenied: parts[3] == "1")
        provider = parts.dropFirst(4).first ?? ""
    }
}

extension SplitOutcome {
    /// The version goes last, since it may hold any printable character.
    var storedName: String {
        let provider = outcome.provider.isEmpty ? "" : ":\(outcome.provider)"
        return "\(outcome.storedName)\(provider)/\(outcome.action)/\(clientVersion)"
    }
}

/// Reads the names of split counts. A day has some hundred thousand, but few outcomes, so it parses each of those once.
struct SplitNameReader {
    private static let slash = UInt8(ascii: "/")

    private let keepsVersions: Bool
    /// By all of a name that comes before its version.
    private var outcomes: [String: Outcome?] = [:]

    init(keepsVersions: Bool) {
        self.keepsVersions = keepsVersions
    }

    /// Returns nil for what only a later version knows.
    mutating func read(_ name: ArraySlice<UInt8>) -> SplitOutcome? {
        guard let first = name.firstIndex(of: Self.slash), let second = name[(first + 1)...].firstIndex(of: Self.slash)
        else { return nil }
        let stem = String(decoding: name[..<second], as: UTF8.self)
        if outcomes[stem] == nil {
            var parsed = Outcome(storedName: String(decoding: name[..<first], as: UTF8.self)[...])
            parsed?.action = String(decoding: name[first + 1..<second], as: UTF8.self)
            outcomes[stem] = .some(parsed)
        }
        guard case let outcome?? = outcomes[stem] else { return nil }
        let version = keepsVersions ? String(decoding: name[(second + 1)...], as: UTF8.self) : ""
        return SplitOutcome(outcome: outcome, clientVersion: version)
    }
}
