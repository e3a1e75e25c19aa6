import AttestModel
package import AttestNetworking
package import AttestRedis
import AttestSupport
import FoundationEssentials

/// One app's counters, on one loop. The steps of one turn go to Redis as one script, except on a Cluster.
package final class CounterStore {
    private typealias Entry = (step: CounterStep, owner: any CounterStepOwner)

    /// Redis serves nobody else while a script runs, and a larger batch would save nothing.
    private static let maxBatchSize = 64

    /// Whether one script may name keys of several slots.
    package private(set) var spansSlots: Bool
    private let redis: RedisClient
    private let keyspace: Keyspace
    private let clock: WallClock
    private let challenges: ChallengeStore
    private let currentWatch: () -> EraWatch?
    private let nameOfOverallRuns: [UInt8]
    private var gathered: [Entry] = []

    /// Each script's answer is shown to the watch that was current when the script was sent.
    package init(redis: RedisClient, keyspace: Keyspace, clock: WallClock, currentWatch: @escaping () -> EraWatch?) {
        self.redis = redis
        self.keyspace = keyspace
        self.clock = clock
        self.currentWatch = currentWatch
        challenges = ChallengeStore(redis: redis, keyspace: keyspace, clock: clock)
        nameOfOverallRuns = Keyspace.runs(.overall, prefix: keyspace.prefix)
        spansSlots = redis.settings.layout != .cluster
    }

    /// It tells the owner once, which may be before it returns.
    package func take(_ step: CounterStep, for owner: any CounterStepOwner) {
        guard spansSlots else { return sendAlone((step, owner)) }
        if gathered.isEmpty { redis.loop.atEndOfTurn(sendGathered) }
        gathered.append((step, owner))
        if gathered.count == Self.maxBatchSize { sendGathered() }
    }

    private func sendGathered() {
        let batch = gathered
        gathered = []
        gathered.reserveCapacity(batch.count)
        if !batch.isEmpty { send(batch) }
    }

    /// Without its challenge, a step is in one slot.
    private func sendAlone(_ entry: Entry) {
        var step = entry.step
        step.challenge = nil
        send([(step, entry.owner)])
    }

    private func send(_ batch: [Entry]) {
        let count: RunCount = spansSlots ? .overall : .inSlot(hashSlot(of: keyspace.key(batch[0].step.id)[...]))
        let watch = currentWatch()
        let runsSeen = watch?.highest(count) ?? 0
        let pending = redis.send(command(for: batch, countedIn: count, runsSeen: runsSeen).durable())
        pending.whenSettled { [self] in
            do throws(RedisFailure) {
                let reply = try pending.reply()
                var replies = ((try? reply.items()) ?? [])[...]
                // The watch must see this before any owner hears that its counter was fresh.
                watch?.check(pending.answeredBy)
                if let runs = replies.popFirst()?.wholeNumber, runs > 0 {
                    watch?.note(runs, in: count, expectingAtLeast: runsSeen + 1)
                }
                for entry in batch { deliver(&replies, to: entry, amongOthers: batch.count > 1) }
            } catch {
                fail(batch, with: error, spannedSlots: count == .overall)
            }
        }
    }

    private func command(for batch: [Entry], countedIn count: RunCount, runsSeen: Int64) -> RedisCommand {
        var keys: [[UInt8]] = []
        var numbers: [UInt8] = []
        numbers.append(bigEndian: UInt64(clock.now.timeIntervalSince1970), width: 4)
        numbers.append(bigEndian: UInt64(runsSeen), width: 8)
        for (step, _) in batch {
            keys.append(keyspace.key(step.id))
            if step.perMinute > 0 { keys.append(keyspace.assertions(of: step.id)) }
            if let text = step.challenge { keys.append(challenges.name(of: text, for: .assert, of: step.subject)) }
            numbers.append(bigEndian: UInt64(step.counter), width: 4)
            numbers.append(step.window)
            numbers.append(bigEndian: UInt64(step.perMinute), width: 4)
            numbers.append(step.challenge == nil ? 0 : 1)
        }
        keys.append(count == .overall ? nameOfOverallRuns : Keyspace.runs(count, prefix: keyspace.prefix))
        return RedisCommand(CounterScript.script, keyCount: keys.count).adding(each: keys).adding(numbers)
            .adding(each: batch.map(\.step.subject.bytes))
    }

    /// Takes the step's replies from the front of the list.
    private func deliver(_ replies: inout ArraySlice<RedisReply>, to entry: Entry, amongOthers: Bool) {
        let reply = replies.popFirst() ?? .null
        // Only a step with a challenge has a second reply.
        let challengeReply = entry.step.challenge == nil ? nil : replies.popFirst()

        // Neither of these has written anything. Alone, a step that was set aside gets Redis's own error, and a proxy
        // that sends a script to the shard of its first key cannot make the others look deleted.
        let code = reply.wholeNumber
        let isUnsettled = code == CounterScript.Code.notDone || code == CounterScript.Code.keyGone
        if isUnsettled, amongOthers { return sendAlone(entry) }

        entry.owner.counterStepEnded(
            in: CounterStep.Outcome(reply), hasSpentChallenge: challengeReply?.wholeNumber == 1)
    }

    private func fail(_ batch: [Entry], with failure: RedisFailure, spannedSlots: Bool) {
        if failure.isCrossSlot, spannedSlots {
            spansSlots = false
            for entry in batch { sendAlone(entry) }
            return
        }
        for entry in batch {
            entry.owner.counterStepEnded(in: .unknown(StoreUnavailable(failure)), hasSpentChallenge: false)
        }
    }
}

extension CounterStep.Outcome {
    private typealias Code = CounterScript.Code

    fileprivate init(_ reply: RedisReply) {
        if case .array(let items) = reply, case .bytes(let risk) = items.first, risk.count == Risk.recordSize {
            self = .accepted(risk: Risk(record: risk[...]))
            return
        }
        self =
            switch reply.wholeNumber {
            case Code.accepted: .accepted(risk: nil)
            case Code.keyGone: .keyGone
            case Code.keyRevoked: .keyRevoked
            case Code.subjectBlocked: .subjectBlocked
            case Code.notDone: .unknown(StoreUnavailable(unreadable: "key", format: nil))
            case Code.bucketUnreadable: .unknown(StoreUnavailable(unreadable: "rate bucket", format: nil))
            case let highest? where highest >= 0: .replayed(highest: UInt32(clamping: highest))
            case let code? where code < Code.rateLimited: .rateLimited(wait: .milliseconds(Code.rateLimited - code))
            default: .unknown(StoreUnavailable(unexpected: reply))
            }
    }
}
