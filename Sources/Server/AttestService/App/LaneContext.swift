import AttestNetworking
import AttestRedis
import AttestStore
import FoundationEssentials

/// What all apps on one lane work with. A reload makes a new one.
final class LaneContext {
    let shared: Apps.Shared
    let redis: RedisClient
    let pool: WorkerPool
    let clock: WallClock
    let eras: EraKeeper
    let revocationLog: RevocationLog

    init(_ shared: Apps.Shared, redis: RedisClient, pool: WorkerPool) {
        self.shared = shared
        self.redis = redis
        self.pool = pool
        clock = shared.clock
        eras = EraKeeper(of: shared, redis: redis)
        revocationLog = RevocationLog(redis: redis, prefix: shared.prefix, capacity: shared.revocations.capacity)
    }

    /// The instant at which certificates and receipts are judged. It is the present, except in a replay.
    var verificationDate: Date {
        shared.verifyAt ?? clock.now
    }
}
