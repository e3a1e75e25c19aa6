import AttestNetworking
import AttestRedis
import AttestStore
import FoundationEssentials

/// What all apps on one lane work with. A reload makes a new one.
final class LaneContext {
    let server: ServerState
    let redis: RedisClient
    let pool: WorkerPool
    let clock: WallClock
    let eras: EraKeeper
    let revocationLog: RevocationLog

    init(_ server: ServerState, redis: RedisClient, pool: WorkerPool) {
        self.server = server
        self.redis = redis
        self.pool = pool
        clock = server.clock
        eras = EraKeeper(of: server, redis: redis)
        revocationLog = RevocationLog(redis: redis, prefix: server.prefix, capacity: server.revocations.capacity)
    }

    /// The instant at which certificates and receipts are judged. It is the present, except in a replay.
    var verificationDate: Date {
        server.verifyAt ?? clock.now
    }
}
