import AttestCrypto
import AttestHTTP
import AttestNetworking
import AttestRedis
import AttestService

/// One lane's numbers at a moment. Lanes count for themselves, so a call takes no lock to be counted.
struct LaneReadings: Sendable {
    let apps: [String: Apps.Readings]
    /// By method path.
    let callLatencies: [String: LatencyHistogram]
    let redisLatency: LatencyHistogram
    let redisIsUp: Bool
    let redisRefusals: [RedisFailure.Refusal: UInt64]
    let isReady: Bool
    let isInEmergencyShadow: Bool
    let revocationCount: Int
    let queueDepth: Int
    let signatures: [SignaturePath: UInt64]
    let callsInProgress: Int
    let shed: [String: UInt64]
    let turnedAwayCalls: UInt64
    /// By front.
    let gatewayMistakes: [String: UInt64]
    let connections: Int
    let droppedConnections: [DropCause: UInt64]
    /// Nil without an HTTP front.
    let http: HTTPReadings?
    /// Nil without the JSON API.
    let api: HTTPReadings?
}

struct HTTPReadings: Sendable {
    let latency: LatencyHistogram
    let connections: Int
    let responsesByStatus: [Int: UInt64]
    let droppedConnections: [DropCause: UInt64]

    init(_ server: HTTPServer) {
        latency = server.latency
        connections = server.connectionCount
        responsesByStatus = server.responsesByStatus
        droppedConnections = server.droppedConnections
    }
}
