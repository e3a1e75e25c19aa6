import Foundation

/// A token or a reusable challenge that all of a session's requests share. One renewal at most is under way.
actor SharedGrant<Value: Equatable & Sendable> {
    struct Grant: Sendable {
        let value: Value
        /// When it was asked for, on the session's clock.
        let askedAt: TimeInterval
        let lifetime: TimeInterval

        var isFreshUntil: TimeInterval { askedAt + 0.05 * lifetime }
        /// From here on, a request that uses it also starts its renewal.
        var renewsAt: TimeInterval { askedAt + 0.7 * lifetime }
        /// A request needs the rest of the lifetime to arrive.
        var isSpentAt: TimeInterval { askedAt + 0.9 * lifetime }
    }

    private let longestBackOff: TimeInterval = 60
    private let clock: @Sendable () -> TimeInterval
    private var current: Grant?
    private var renewal: SharedWork<Value?>?
    private var setbacks = 0
    private var backsOffUntil = -TimeInterval.infinity

    init(clock: @escaping @Sendable () -> TimeInterval) {
        self.clock = clock
    }

    /// Waits only if there is none that can be used, or with `wantsFresh` if there is no fresh one. Returns nil if none
    /// can be had in time.
    func value(timeout: Timeout, wantsFresh: Bool = false, fetch: @escaping @Sendable () async -> Grant?) async throws
        -> Value?
    {
        let now = clock()
        let isRenewalDue = current.map { now >= (wantsFresh ? $0.isFreshUntil : $0.renewsAt) } ?? true
        if isRenewalDue, renewal == nil, now >= backsOffUntil {
            renewal = SharedWork { await self.adopt(fetch()) }
        }
        if let usable, !(wantsFresh && isRenewalDue) { return usable }
        return try await renewal?.value(within: timeout).flatMap { $0 } ?? usable
    }

    private var usable: Value? {
        current.flatMap { clock() < $0.isSpentAt ? $0.value : nil }
    }

    /// The server has refused this value. Of the requests that learn that, only the first causes a renewal.
    /// With `backsOff`, a server that refuses every new value is asked less and less often.
    func discard(_ refused: Value, backsOff: Bool) {
        guard current?.value == refused else { return }
        current = nil
        if backsOff { backOff(atLeast: 0) }
    }

    private func adopt(_ grant: Grant?) -> Value? {
        renewal = nil
        guard let grant else {
            backOff(atLeast: 1)
            return nil
        }
        current = grant
        return grant.value
    }

    private func backOff(atLeast shortest: TimeInterval) {
        let now = clock()
        if now > backsOffUntil + 2 * longestBackOff { setbacks = 0 }
        let wait = setbacks == 0 ? 0 : min(longestBackOff, pow(2, Double(setbacks - 1)))
        backsOffUntil = now + max(shortest, wait)
        setbacks += 1
    }
}
