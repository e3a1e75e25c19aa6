import AttestNetworking
import AttestRedis
import AttestStore
import AttestSupport
import FoundationEssentials

/// Keeps the server's `KnownEra` in step with Redis, from one lane, and begins a new era when the stored one must end.
final class EraKeeper {
    /// However many challenges have an unknown secret, they cause no more reads than this allows.
    private static let pauseBetweenReads = Duration.milliseconds(25)
    /// Every server follows a failover and reads the era within this time.
    private static let timeToHearOfAll = Duration.milliseconds(1250)
    /// An attempt fails only when another lane or server has just got its own through.
    private static let maxAttempts = 8
    /// Other servers sign with a secret until they next read the era, and their clocks may differ a little.
    private static let allowanceForOtherServers = Duration.seconds(10)

    private let server: ServerState
    private let redis: RedisClient
    private let store: EraStore
    private var copy: SharedValue<KnownEra?>.Copy
    private var waitingForARead: [(StoreUnavailable?) -> Void] = []
    private var isReading = false

    init(of server: ServerState, redis: RedisClient) {
        self.server = server
        self.redis = redis
        store = EraStore(redis: redis, prefix: server.prefix)
        copy = SharedValue.Copy(of: server.era)
    }

    var current: KnownEra? {
        copy.current()
    }

    /// True just after an era has ended. A server that comes from the old primary may yet bring the secrets it used there.
    var mayYetHearOfMore: Bool {
        guard let current, current.era.entries.count > 1 else { return false }
        return Moment.now - current.watch.beganAt < Self.timeToHearOfAll
    }

    var signingSecret: ChallengeSecret {
        if let current { return current.era.signingSecret }
        let madeUp = KnownEra(madeUpAt: server.clock.now)
        server.era.update { $0 = $0 ?? madeUp }
        return (current ?? madeUp).era.signingSecret
    }

    /// Learns what Redis has, and ends the era if it must. Returns why it could not, if it could not.
    @discardableResult
    func synchronize() async -> StoreUnavailable? {
        do {
            try await bringIntoStep(rotatingFor: nil)
            return nil
        } catch {
            return error
        }
    }

    /// Calls `action` after a comparison with Redis that has begun later than this call. Callers share their reads.
    func afterNextRead(_ action: @escaping (_ failure: StoreUnavailable?) -> Void) {
        waitingForARead.append(action)
        guard !isReading else { return }
        isReading = true
        redis.loop.spawn { await self.readWhileAnyoneWaits() }
    }

    /// Retires the secret, and makes a new one. Returns the time until which the old one's challenges are accepted.
    func rotate(isImmediate: Bool) async throws(StoreUnavailable) -> Date {
        let end = isImmediate ? server.clock.now : endOfIssuedChallenges
        try await bringIntoStep(rotatingFor: end)
        return end
    }

    private var endOfIssuedChallenges: Date {
        let longestLifetime = server.entries.map(\.settings.assertChallengeLifetime).max() ?? .zero
        return server.clock.now + (longestLifetime + Self.allowanceForOtherServers).inSeconds
    }

    private func readWhileAnyoneWaits() async {
        while !waitingForARead.isEmpty {
            let served = waitingForARead
            waitingForARead = []
            // A primary that has just been replaced still answers, and has not heard of the next era.
            await redis.refreshLayout()
            let failure = await synchronize()
            for action in served { action(failure) }
            await redis.loop.sleep(for: Self.pauseBetweenReads)
        }
        isReading = false
    }

    private func bringIntoStep(rotatingFor oldAcceptedUntil: Date?) async throws(StoreUnavailable) {
        for _ in 0..<Self.maxAttempts {
            if try await attempt(rotatingFor: oldAcceptedUntil) { return }
        }
        throw StoreUnavailable("other servers keep changing the era")
    }

    private func attempt(rotatingFor oldAcceptedUntil: Date?) async throws(StoreUnavailable) -> Bool {
        // These come before the read, so that a write in between looks neither like a loss nor like a rotation.
        let known = server.era.latest
        let list = try await readSecretList(showingRunsTo: known?.watch)
        let stored = try await store.read().value
        // Without this, Redis could go on spending in an era that it has forgotten, for as long as it takes no new one.
        if let known, stored?.follows(known.era) != true { known.watch.end(because: .writeLost) }

        var next = try await successor(of: stored, known: known, inheritingFrom: list)
        if let rotation = list?.rotation(after: next.era) {
            let era = next.era.rotated(at: rotation.cutoff + 0.002, acceptingOldUntil: rotation.oldAcceptedUntil)
            next = KnownEra(era, watch: next.watch)
        }
        if let oldAcceptedUntil {
            let era = next.era.rotated(at: server.clock.now, acceptingOldUntil: oldAcceptedUntil)
            next = KnownEra(era, watch: next.watch)
        }
        // A secret signs only once Redis has it, so that no other server can fail to know it.
        if next.era != stored, try await !store.replace(stored, with: next.era).value { return false }
        let isAdopted = adopt(next, inPlaceOf: known, endedHere: stored?.beganAt != next.era.beganAt ? stored : nil)
        // The next round makes up for a failure.
        try? await list?.follow(next.era, at: server.clock.now)
        return isAdopted
    }

    /// Nil if a shard other than the era's is away.
    private func readSecretList(showingRunsTo watch: EraWatch?) async throws(StoreUnavailable) -> SecretList? {
        do {
            let list = try await SecretList(readFrom: redis, prefix: server.prefix)
            if let watch, redis.settings.layout != .cluster { await store.showRuns(to: watch) }
            return list
        } catch {
            guard redis.settings.layout == .cluster || error.wasAnswered else { throw error }
            return nil
        }
    }

    /// The stored era if it can go on, and otherwise a new one.
    private func successor(of stored: Era?, known: KnownEra?, inheritingFrom list: SecretList?)
        async throws(StoreUnavailable) -> KnownEra
    {
        var cause = known?.objection(to: stored)
        var continued: KnownEra?
        if cause == nil, let stored {
            continued = continuation(of: stored, known: known)
            if let continued, continued.watch.difference(from: redis.peersOfPrimaries) == nil { return continued }
        }
        // This lane may be the one that is behind.
        await redis.awaitPrimaries()
        let peers = redis.peersOfPrimaries
        if let continued {
            cause = continued.watch.difference(from: peers)
            if cause == nil { return continued }
        }

        // A shard that this lane cannot reach keeps its place, or servers that each miss one would take turns for ever.
        var primaries: [UInt64: UInt64] = [:]
        for (name, connections) in peers {
            primaries[name] = connections.isEmpty ? stored?.primaries[name] ?? 0 : connections[0].runID ?? 0
        }
        let earlier = [stored, known?.era].compactMap { $0 }
        let inherited = earlier.isEmpty ? list?.entries(acceptedUntil: endOfIssuedChallenges) : nil
        let era = Era(
            ending: earlier, because: cause ?? .newConnection, primaries: primaries, inherited: inherited ?? [],
            at: server.clock.now)
        return KnownEra(era, watch: EraWatch(of: era, trustingConnectionsBefore: .now))
    }

    private func continuation(of stored: Era, known: KnownEra?) -> KnownEra {
        guard let known, known.era.beganAt == stored.beganAt else {
            let watch = EraWatch(of: stored, trustingConnectionsBefore: known?.watch.trustsConnectionsBefore)
            return KnownEra(stored, watch: watch)
        }
        return known.era == stored ? known : KnownEra(stored, watch: known.watch)
    }

    /// False if another lane has moved on meanwhile. `endedHere` is the stored era, if this lane has just ended it.
    private func adopt(_ next: KnownEra, inPlaceOf known: KnownEra?, endedHere: Era?) -> Bool {
        let isNewEra = next.watch !== known?.watch
        var isAdopted = false
        server.era.update { current in
            guard current == known else { return }
            // A proof that is on its way is judged by the new watch, and so must not count under the old one.
            if isNewEra { known?.watch.end(because: next.era.cause) }
            current = next
            isAdopted = true
        }
        if isAdopted, isNewEra, known != nil || endedHere != nil { server.losses.reportEndOfEra(next.era.cause) }
        return isAdopted
    }
}
