import AttestNetworking
import AttestStore

/// Keeps all of a server's policies in step with Redis, at a cost that does not grow with their number.
///
/// Up to `policiesInARound` are simply all read in each round. Of more, a round reads those whose change was announced,
/// and the next so many in turn. Those in turn catch what nobody announces, such as a loss in Redis. While a shard is down,
/// a round also reads every app's own policy, since that is the switch.
final class PolicyFollower {
    static let policiesInARound = 500
    /// After a longer time without the announcements, some may have expired unseen.
    private static let longestGap = Duration.seconds(PolicyChanges.keptSeconds / 3)

    private let policies: [PolicyKeeper]
    private let byName: [[UInt8]: PolicyKeeper]
    private let changes: PolicyChanges
    private let loop: EventLoop
    private var nextInTurn = 0
    private var lastInStepAt: Moment?

    init(_ policies: [PolicyKeeper], on lane: LaneContext) {
        self.policies = policies
        byName = Dictionary(uniqueKeysWithValues: policies.map { ($0.store.name, $0) })
        changes = PolicyChanges(redis: lane.redis, prefix: lane.server.prefix)
        loop = lane.pool.loop
    }

    /// One round. Returns a failure if a policy may not have been read.
    func synchronize() async -> StoreUnavailable? {
        guard policies.count > Self.policiesInARound else { return await read(policies) }
        let startedAt = Moment.now
        let wasInStep = lastInStepAt.map { startedAt - $0 < Self.longestGap } ?? false
        lastInStepAt = nil

        let announcements = await changes.recent().settled().outcome
        let announced = ((try? announcements.get()) ?? []).compactMap { byName[$0] }
        let switches = wasInStep ? [] : policies.filter { $0.action == nil }
        var failure = await read(announced + switches + takeNextInTurn())
        if case .failure(let outage) = announcements { return outage }
        if !wasInStep, !Self.isOutage(failure) { failure = await read(policies) }
        if !Self.isOutage(failure) { lastInStepAt = startedAt }
        return failure
    }

    private static func isOutage(_ failure: StoreUnavailable?) -> Bool {
        failure?.isUnreadableRecord == false
    }

    private func takeNextInTurn() -> ArraySlice<PolicyKeeper> {
        let inTurn = policies[nextInTurn...].prefix(Self.policiesInARound)
        nextInTurn = inTurn.endIndex % policies.count
        return inTurn
    }

    /// The reads of each part share one round trip, and calls get their turn between the parts.
    private func read(_ due: [PolicyKeeper]) async -> StoreUnavailable? {
        var failure: StoreUnavailable?
        for start in stride(from: 0, to: due.count, by: Self.policiesInARound) {
            await loop.forEachConcurrently(Array(due[start...].prefix(Self.policiesInARound))) { policy in
                do throws(StoreUnavailable) {
                    try await policy.synchronize()
                } catch {
                    if !Self.isOutage(failure) { failure = error }
                }
            }
        }
        return failure
    }
}
