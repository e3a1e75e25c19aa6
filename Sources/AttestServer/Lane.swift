import AttestAPI
import AttestGRPC
import AttestNetworking
import AttestRedis
import AttestService
import AttestSystem
import FoundationEssentials

/// A whole server in small: a loop with its own connections, workers and link to Redis. Lanes share no queue.
// Sendable because every method moves to the loop before it touches what belongs there.
final class Lane: @unchecked Sendable {
    /// A call takes about a tenth of its time on the loop, so one loop keeps this many workers busy.
    static let maxWorkers = 6

    let loop: EventLoop
    private let redis: RedisClient
    private let health: HealthService
    private let grpc: GRPCServer
    private var isDraining = false

    /// Call on `loop`.
    init(
        on loop: EventLoop, workers: Int, redis settings: RedisSettings, _ configuration: Configuration,
        verifyAt: Date?, log: Log
    ) {
        self.loop = loop
        redis = RedisClient(settings, on: loop, log: log)
        let service = AppAttestService(
            apps: configuration.apps, redis: redis, prefix: configuration.redisPrefix,
            pool: WorkerPool(workers: workers, serving: loop), verifyAt: verifyAt)
        let services = [AppAttestRPC.service, HealthRPC.service]
        health = HealthService(services: services)
        let routes = service.routes(on: loop) + health.routes + ReflectionService.routes(listing: services)
        grpc = GRPCServer(methods: Dictionary(uniqueKeysWithValues: routes.map { ($0, $1) }), on: loop)
        // Once ready, it stays so: an outage hits every replica, and taking them all out would only hide the verdict.
        redis.onConnect = { [weak self] in
            if let self, !isDraining { health.status = .serving }
        }
    }

    /// Nil once the lane has reached Redis, and until then the cause.
    func obstacle() -> String? {
        loop.blockingRun { [self] in health.status == .serving ? nil : redis.outage?.description ?? "no answer yet" }
    }

    func serve(owning descriptor: Int32) {
        loop.execute { [self] in grpc.serve(owning: descriptor) }
    }

    func drain(within limit: Duration, then done: @escaping @Sendable () -> Void) {
        loop.spawn { [self] in
            isDraining = true
            health.status = .notServing
            await grpc.drain(within: limit)
            redis.close()
            done()
        }
    }
}
