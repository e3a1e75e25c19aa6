import AttestHTTP

/// What `metrics_listen` serves.
struct StatusPages {
    let lanes: [Lane]
    let incidents: Incidents

    @Sendable func answer(_ request: HTTPRequest) -> HTTPReply {
        guard request.method == "GET" || request.method == "HEAD" else { return HTTPReply(405, "only GET is served\n") }
        switch request.path {
        case "/metrics":
            return HTTPReply(200, Metrics(lanes: lanes.map { $0.readings() }, incidents: incidents).text)
        case "/readyz":
            return lanes.allSatisfy { $0.isReady() } ? HTTPReply(200, "ready\n") : HTTPReply(503, "not ready\n")
        case "/healthz":
            // It asks the loops too, so that one that is stuck fails the probe.
            for lane in lanes { _ = lane.isReady() }
            return HTTPReply(200, "ok\n")
        default:
            return HTTPReply(404, "try /healthz, /metrics, /readyz\n")
        }
    }
}
