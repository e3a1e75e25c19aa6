import AttestAPI
import AttestGRPC
import AttestNetworking
import AttestRedis
import AttestService
import AttestSystem

/// A whole server in small: a loop with its own connections, workers and link to Redis. Lanes share no queue.
// Sendable because every method moves to the loop before it touches what belongs there.
final class Lane: @unchecked Sendable {
    /// A call takes about a seventh of its time on the loop, so one loop keeps this many workers busy.
    static let maxWorkers = 6

    let loop: EventLoop
    private let redis: RedisClient
    private let pool: WorkerPool
    private let apps: Apps
    private let service: AppAttestService
    private let keys: KeyService
    private let apple: AppleService
    private let refreshers: [String: RiskRefresher]
    private let health: HealthService
    private let grpc: GRPCServer
    private var obstacleToReadiness: String? = "no answer yet"
    private var isDraining = false

    /// Call on `loop`. The first lane does the server's background work.
    init(
        on loop: EventLoop, isFirst: Bool, workers: Int, redis settings: RedisSettings, apps shared: Apps.Shared,
        log: Log
    ) {
        self.loop = loop
        redis = RedisClient(settings, on: loop, log: log)
        pool = WorkerPool(workers: workers, serving: loop)
        apps = Apps(shared, redis: redis, pool: pool)
        service = AppAttestService(apps: apps)
        (keys, apple) = (KeyService(apps: apps), AppleService(apps: apps))
        refreshers = isFirst ? RiskRefresher.start(for: apps, on: loop) : [:]
        let services = [
            AppAttestRPC.service, RolloutRPC.service, KeyRPC.service, DeviceCheckRPC.service, HealthRPC.service,
        ]
        health = HealthService(services: services)
        let routes =
            service.routes(on: loop) + RolloutService(apps: apps).routes(on: loop) + keys.routes(on: loop)
            + apple.routes(on: loop) + health.routes
            + ReflectionService.routes(listing: services)
        grpc = GRPCServer(methods: Dictionary(uniqueKeysWithValues: routes.map { ($0, $1) }), on: loop)
        loop.spawn { await self.keepInStep(log: log) }
    }

    /// Nil while the lane is ready, and otherwise the cause.
    func obstacle() -> String? {
        loop.blockingRun { [self] in isDraining ? "shutting down" : obstacleToReadiness }
    }

    func readings() -> LaneReadings {
        loop.blockingRun { [self] in
            LaneReadings(
                apps: apps.counts, refreshes: refreshers.mapValues { ($0.backlog, $0.endings) },
                callLatencies: grpc.latencies, redisLatency: redis.latency,
                redisIsUp: redis.isConnected,
                queueDepth: pool.queueDepth, callsInProgress: service.attestations.inUse + service.otherCalls.inUse,
                shed: [
                    "attestations": service.attestations.refusals, "other_calls": service.otherCalls.refusals,
                    "key_calls": keys.calls.refusals, "apple_calls": apple.calls.refusals,
                    "request_bytes": grpc.requestBudget.refusals, "deadline": grpc.expiredCalls,
                ])
        }
    }

    func serve(owning descriptor: Int32) {
        loop.execute { [self] in grpc.serve(owning: descriptor) }
    }

    func drain(within limit: Duration, then done: @escaping @Sendable () -> Void) {
        loop.spawn { [self] in
            isDraining = true
            health.status = .notServing
            await grpc.drain(within: limit)
            for refresher in refreshers.values { await refresher.stop() }
            await apps.synchronize()
            redis.close()
            done()
        }
    }

    /// Once ready, the lane stays so, on the last policy that it knew. An outage hits every replica, and taking them
    /// all out would only hide the verdict.
    private func keepInStep(log: Log) async {
        var lastObstacle: String?
        while !isDraining {
            let obstacle = await apps.synchronize()
            if obstacleToReadiness != nil { obstacleToReadiness = obstacle }
            if obstacleToReadiness == nil, !isDraining { health.status = .serving }
            // The client reports an outage itself.
            if let obstacle, obstacle != lastObstacle, redis.isConnected {
                log.error("cannot read a policy", ["cause": obstacle])
            }
            lastObstacle = obstacle
            await loop.sleep(for: obstacleToReadiness == nil ? Apps.synchronizationInterval : .milliseconds(20))
        }
    }
}
