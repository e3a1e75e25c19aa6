import AttestAPI
import AttestCrypto
import AttestGRPC
import AttestHTTP
import AttestNetworking
import AttestRedis
import AttestService
import AttestStore

/// An event loop with its own connections, workers and Redis client. A call stays on one lane, and lanes share no queue.
// Sendable because every method moves to the loop before it touches what belongs there.
final class Lane: @unchecked Sendable {
    struct Plan: Sendable {
        /// The first lane does the server's background work.
        let isFirst: Bool
        let workers: Int
        /// Nil if OpenSSL checks every signature.
        let vector: VectorRoutine?
        let redis: RedisSettings
        let limits: ServerLimits
        let servesHTTP: Bool
        let servesAPI: Bool
    }

    enum Front: CaseIterable {
        case grpc
        case http
        case api
    }

    /// The part of the configuration that can change while the server runs.
    struct Rules: Sendable {
        let apps: ServerState
        let tls: ServingTLS?
        let callers: Callers?
        let allowsAnonymous: Bool
        let redisTLS: TLSContext?
    }

    /// How often a lane that is not yet ready asks Redis for the policies.
    private static let startingInterval = Duration.milliseconds(50)

    let loop: EventLoop
    private let isFirst: Bool
    private let redis: RedisClient
    private let pool: WorkerPool
    private let apps: Apps
    private let service: AppAttestService
    private let keys: KeyService
    private let apple: AppleService
    private var refreshers: [RiskRefresher] = []
    private let health: HealthService
    private let grpc: GRPCServer
    private var http: HTTPServer?
    private var api: HTTPServer?
    private var apiHandlers: [String: Route.Handler] = [:]
    private let apiBodyBytes: Budget
    private let httpMistakes = HTTPFront.Mistakes()
    /// Why the lane has not yet read the policies. It is nil from the first reading on.
    private var startFailure: StoreUnavailable? = StoreUnavailable("no answer yet")
    private var isDraining = false

    /// Call on `loop`.
    init(_ plan: Plan, _ rules: Rules, on loop: EventLoop, log: Log) {
        self.loop = loop
        isFirst = plan.isFirst
        redis = RedisClient(plan.redis, on: loop, log: log)
        pool = WorkerPool(workers: plan.workers, vector: plan.vector, serving: loop)
        apps = Apps(rules.apps, redis: redis, pool: pool)
        service = AppAttestService(apps: apps)
        keys = KeyService(apps: apps)
        apple = AppleService(apps: apps)
        let services = Callers.grantableServices + [HealthRPC.service]
        health = HealthService(services: services)
        let routes = [
            service.routes(on: loop), RolloutService(apps: apps).routes(on: loop), keys.routes(on: loop),
            TokenService(apps: apps, shedder: service.shedder).routes(on: loop), apple.routes(on: loop), health.routes,
            QuotaService(apps: apps, shedder: service.shedder, keys: keys).routes(on: loop),
            ReflectionService.routes(listing: services),
        ]
        apiBodyBytes = Budget(plan.limits.bufferedBytes)
        grpc = GRPCServer(
            methods: Dictionary(uniqueKeysWithValues: routes.joined().map { ($0.path, $0.method) }),
            openServices: [HealthRPC.service], on: loop, limits: plan.limits)
        if plan.servesHTTP { http = HTTPServer(handler: httpFront(under: rules), on: loop, limits: plan.limits) }
        for route in routes.joined() where route.path.hasPrefix("/attestd.v1.") {
            apiHandlers[route.path] = route.handler
        }
        if plan.servesAPI { api = HTTPServer(handler: apiFront(under: rules), on: loop, limits: plan.limits) }
        begin(under: rules)
        loop.spawn { await self.keepReading(log: log) }
        loop.spawn { await self.keepFlushing() }
    }

    /// It waits for the loop, so it also shows that the loop runs.
    func isReady() -> Bool {
        loop.blockingRun { [self] in health.status == .serving }
    }

    /// Nil once the lane has read the policies.
    func redisFailureAtStart() -> StoreUnavailable? {
        loop.blockingRun { [self] in startFailure }
    }

    func readings() -> LaneReadings {
        loop.blockingRun { [self] in
            LaneReadings(
                apps: apps.readings, callLatencies: grpc.latencies, redisLatency: redis.latency,
                redisIsUp: redis.isConnected, redisRefusals: redis.refusals, isReady: health.status == .serving,
                isInEmergencyShadow: apps.isInEmergencyShadow, revocationCount: apps.revocationCount,
                queueDepth: pool.queueDepth,
                signatures: pool.signatures.totals,
                callsInProgress: service.shedder.attestations.inUse + service.shedder.otherCalls.inUse,
                shed: [
                    "attestations": service.shedder.attestations.refusals,
                    "other_calls": service.shedder.otherCalls.refusals,
                    "key_calls": keys.calls.refusals, "apple_calls": apple.calls.refusals,
                    "streams": grpc.pool.streams.refusals,
                    "buffered_bytes": grpc.pool.bytes.refusals,
                    "waiting_time": service.shedder.refusalsForWaiting, "deadline": grpc.expiredCalls,
                ], turnedAwayCalls: grpc.turnedAwayCalls,
                gatewayMistakes: ["envoy": grpc.mistakes(inCallsOf: EnvoyRPC.check.path), "http": httpMistakes.count],
                connections: grpc.connectionCount,
                droppedConnections: grpc.droppedConnections, http: http.map(HTTPReadings.init),
                api: api.map(HTTPReadings.init))
        }
    }

    func serve(_ front: Front, owning descriptor: Int32) {
        loop.execute { [self] in
            switch front {
            case .grpc: grpc.serve(owning: descriptor)
            case .http: http?.serve(owning: descriptor)
            case .api: api?.serve(owning: descriptor)
            }
        }
    }

    /// Reads the stored policy of each new app, for all lanes. Returns why it could not, if it could not.
    func prepare(for rules: Rules) -> String? {
        loop.blockingRun { [self] in await apps.readPolicies(newIn: rules.apps)?.description }
    }

    /// Without this, honest tokens would meet an outage until their issuer had answered.
    func fetchIssuerKeys(for rules: Rules) {
        loop.blockingRun { [self] in await apps.fetchIssuerKeys(newIn: rules.apps) }
    }

    /// Calls in flight finish under the old rules.
    func adopt(_ rules: Rules) {
        loop.blockingRun { [self] in
            for old in refreshers { loop.spawn { await old.stop() } }
            apps.replace(with: rules.apps)
            begin(under: rules)
        }
    }

    func drain(within limit: Duration, then done: @escaping @Sendable () -> Void) {
        loop.spawn { [self] in
            isDraining = true
            updateHealth()
            await loop.forEachConcurrently(Front.allCases) { [self] front in
                switch front {
                case .grpc: await grpc.drain(within: limit)
                case .http: await http?.drain(within: limit)
                case .api: await api?.drain(within: limit)
                }
            }
            for refresher in refreshers { await refresher.stop() }
            await apps.flush(isLast: true)
            redis.close()
            done()
        }
    }

    private func httpFront(under rules: Rules) -> HTTPFront {
        HTTPFront(service: service, callers: rules.callers, tokens: rules.apps.tokens, mistakes: httpMistakes)
    }

    private func apiFront(under rules: Rules) -> APIFront {
        APIFront(
            handlers: apiHandlers, callers: rules.callers, allowsAnonymous: rules.allowsAnonymous, appNames: apps.names,
            bodyBytes: apiBodyBytes, loop: loop)
    }

    private func begin(under rules: Rules) {
        grpc.tls = rules.tls?.grpc
        grpc.gate = rules.callers
        http?.tls = rules.tls?.http
        http?.handler = httpFront(under: rules)
        api?.tls = rules.tls?.http
        api?.handler = apiFront(under: rules)
        if let tls = rules.redisTLS { redis.renew(tls) }
        refreshers = isFirst ? RiskRefresher.start(for: apps, on: loop) : []
        updateHealth()
    }

    /// Once ready, the lane stays so, on the last policy that it knew. An outage hits every replica, and taking them
    /// all out would only hide the verdict.
    private func updateHealth() {
        let canDecide = startFailure == nil || apps.isInEmergencyShadow
        health.status = canDecide && !isDraining ? .serving : .notServing
    }

    /// Every lane reads once, which shows that it reaches Redis. From then on the first lane reads for all.
    private func keepReading(log: Log) async {
        var lastFailure: StoreUnavailable?
        while !isDraining, isFirst || startFailure != nil {
            let failure = await apps.synchronize()
            if startFailure != nil {
                if failure == nil, isFirst { redis.warnOfRisksToData() }
                if failure == nil { apps.watchConnections() }
                startFailure = failure
                updateHealth()
            }
            // The client reports an outage itself.
            if let failure, failure != lastFailure, redis.isConnected, isFirst {
                log.error("cannot read a policy", ["cause": failure.description])
            }
            lastFailure = failure
            let isStarting = startFailure != nil && !redis.isConnected
            await loop.sleep(for: isStarting ? Self.startingInterval : Apps.synchronizationInterval)
        }
    }

    private func keepFlushing() async {
        while !isDraining {
            await apps.flush()
            await loop.sleep(for: Apps.synchronizationInterval)
        }
    }
}
