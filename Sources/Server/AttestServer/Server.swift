import AttestCrypto
import AttestGRPC
import AttestHTTP
package import AttestNetworking
import AttestRedis
import AttestService
import AttestStore
import AttestSupport
import Dispatch
package import FoundationEssentials

/// A running attestd. Its methods block, so they are for the main thread.
package final class Server {
    /// How long Redis has to answer before the server listens as not ready.
    private static let redisStartTimeout = Duration.seconds(3)
    private static let drainLimit = Duration.seconds(10)
    /// For Redis, Apple, the metrics and the files of a reload, so that clients cannot take them all.
    private static let reservedDescriptors = 512

    let log: Log
    let startedWith: Configuration
    private let privateRedis: PrivateRedis?
    let lanes: [Lane]
    let incidents: Incidents
    var rules: Lane.Rules
    var watchesFiles: Bool
    private var listeners: [Listener] = []
    private var statusServer: SimpleHTTPServer?

    /// Where it listens, with the port that the system chose if the configuration asked for 0.
    package private(set) var endpoint: Endpoint
    package private(set) var httpEndpoint: Endpoint?
    package private(set) var apiEndpoint: Endpoint?

    var endpoints: [Endpoint] {
        [endpoint, httpEndpoint, apiEndpoint].compactMap { $0 }
    }

    /// Returns once the server is listening. With `verifyAt`, certificates and receipts are judged at that instant.
    package init(_ configuration: Configuration, verifyAt: Date? = nil, log: Log) throws(SystemFailure) {
        self.log = log
        startedWith = configuration
        watchesFiles = configuration.watchesFiles
        incidents = Incidents(log: log)
        endpoint = configuration.listen
        httpEndpoint = configuration.httpListen
        apiEndpoint = configuration.apiListen
        let redis: RedisSettings
        if let configured = configuration.redis {
            privateRedis = nil
            redis = configured
        } else {
            let own = try PrivateRedis(dataFolder: configuration.dataFolder, log: log, losses: incidents.losses)
            privateRedis = own
            redis = RedisSettings(endpoint: own.endpoint)
        }
        let vector = chooseVectorRoutine(isWanted: configuration.wantsVectorSignatures, log: log)
        let signaturePath: SignaturePath = vector == nil ? .openSSL : .vector
        let workers = configuration.workers == 0 ? usableCPUCount() : configuration.workers
        let layout = LaneLayout(workers: workers, loops: configuration.loops, path: signaturePath)
        var apps = ServerState(
            configuration.apps, prefix: configuration.redisPrefix, verifyAt: verifyAt, clock: .system, log: log,
            losses: incidents.losses)
        apps.isInEmergencyShadow = configuration.isInEmergencyShadow
        apps.tokens = configuration.tokens
        apps.logDenials(configuration.logsDenials)
        apps.dataFolder = privateRedis == nil ? nil : configuration.dataFolder
        let rules = Lane.Rules(
            apps: apps, tls: configuration.tls, callers: configuration.callers,
            allowsAnonymous: configuration.allowsAnonymous, redisTLS: redis.tls)
        self.rules = rules
        var limits = configuration.limits
        let servesHTTP = configuration.httpListen != nil
        let servesAPI = configuration.apiListen != nil
        let httpFronts = [servesHTTP, servesAPI].count { $0 }
        let connections = Self.affordable(connections: limits.connections, httpFronts: httpFronts, log: log)
        limits.connections = max(1, connections / layout.loops)
        lanes = layout.workersOfEachLane.enumerated().map { index, workers in
            let loop = EventLoop(label: "attestd.io.\(index)")
            let plan = Lane.Plan(
                isFirst: index == 0, workers: workers, vector: vector, redis: redis, limits: limits,
                servesHTTP: servesHTTP, servesAPI: servesAPI)
            return loop.blockingRun { Lane(plan, rules, on: loop, log: log) }
        }
        warn(about: configuration, verifyAt: verifyAt)
        do throws(SystemFailure) {
            try waitForRedis(redis)
            lanes[0].fetchIssuerKeys(for: rules)
            statusServer = try SimpleHTTPServer(
                at: configuration.metricsListen, answer: StatusPages(lanes: lanes, incidents: incidents).answer)
            endpoint = try listen(at: endpoint, for: .grpc)
            if let wanted = httpEndpoint { httpEndpoint = try listen(at: wanted, for: .http) }
            if let wanted = apiEndpoint { apiEndpoint = try listen(at: wanted, for: .api) }
        } catch {
            try? stop()
            throw error
        }
        log.info(
            "listening",
            [
                "address": "\(endpoint)", "metrics": statusServer?.endpoint.description ?? "",
                "http": httpEndpoint?.description ?? "", "api": apiEndpoint?.description ?? "",
                "workers": "\(layout.workers)", "loops": "\(layout.loops)",
                "signatures": signaturePath.rawValue, "version": attestdVersion,
            ])
    }

    /// Takes no more connections, lets the calls in flight finish, and then ends the private Redis.
    /// Throws if that Redis could not write all of its data.
    package func stop() throws(SystemFailure) {
        lanes[0].loop.blockingRun { [self] in
            while let listener = listeners.popLast() { listener.close() }
        }
        let drained = DispatchSemaphore(value: 0)
        for lane in lanes { lane.drain(within: Self.drainLimit) { drained.signal() } }
        for _ in lanes { drained.wait() }
        statusServer?.stop()
        for lane in lanes { lane.loop.stop() }
        try privateRedis?.stop()
    }

    func warn(aboutReloadableSettingsOf configuration: Configuration) {
        if configuration.isInEmergencyShadow {
            log.warning(
                "emergency_shadow is on: this server denies only the revoked and the blocked, whatever the policies say"
            )
        }
        let usesTokens = configuration.callers?.all.contains { $0.tokenDigest != nil } == true
        guard usesTokens, configuration.tls == nil, !endpoints.allSatisfy(\.isLoopback) else { return }
        log.warning("tokens cross the network in the clear: set tls, unless a mesh encrypts them")
    }

    /// How many connections each front may have.
    private static func affordable(connections wanted: Int, httpFronts: Int, log: Log) -> Int {
        let limit = raiseDescriptorLimit()
        let descriptorsForEach = 1 + httpFronts * HTTPServer.connectionsInABurst
        // Under a very low limit, clients still get half.
        let room = max(limit / 2, limit - reservedDescriptors) / descriptorsForEach
        if room < wanted { log.warning("the limit on open files lowers max_connections", ["connections": "\(room)"]) }
        let connections = min(wanted, room)
        makeRoomForDescriptors(connections * descriptorsForEach + reservedDescriptors)
        return connections
    }

    private func warn(about configuration: Configuration, verifyAt: Date?) {
        warn(aboutReloadableSettingsOf: configuration)
        if let verifyAt {
            log.warning(
                "judging certificates and receipts at a fixed instant: for replays only", ["at": verifyAt.rfc3339])
        }
        if privateRedis != nil, !endpoints.allSatisfy(\.isLoopback) {
            log.warning(
                "serving other hosts from a private Redis, which a second replica would not share: set redis.url")
        }
    }

    private func waitForRedis(_ redis: RedisSettings) throws(SystemFailure) {
        var failure: StoreUnavailable?
        _ = try waitUntil(within: Self.redisStartTimeout) { () throws(SystemFailure) in
            if let privateRedis, privateRedis.process?.ending != nil {
                throw SystemFailure("the private Redis did not start: \(privateRedis.logTail)")
            }
            failure = lanes.compactMap { $0.redisFailureAtStart() }.first
            return failure?.needsOperator ?? true
        }
        guard let failure else { return }
        if startedWith.isInEmergencyShadow {
            log.error("serving without Redis, under emergency_shadow", ["redis": "\(redis)", "cause": "\(failure)"])
        } else {
            log.error("not ready until Redis answers", ["redis": "\(redis)", "cause": "\(failure)"])
        }
    }

    /// Returns the address with the port that the system chose.
    private func listen(at address: Endpoint, for front: Lane.Front) throws(SystemFailure) -> Endpoint {
        try lanes[0].loop.blockingRun { [self, lanes] () throws(SystemFailure) in
            var turn = 0
            let listener = try Listener(at: address, on: lanes[0].loop, log: log) { descriptor in
                turn = (turn + 1) % lanes.count
                lanes[turn].serve(front, owning: descriptor)
            }
            listeners.append(listener)
            return listener.endpoint
        }
    }
}
