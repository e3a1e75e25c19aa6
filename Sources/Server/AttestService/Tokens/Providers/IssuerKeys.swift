import AttestHTTP
import AttestNetworking
import AttestSupport

/// The keys that are published at one URL, for all lanes and apps. They are kept through an outage of the issuer.
final class IssuerKeys: Sendable {
    struct State {
        /// Nil until they have been read once.
        fileprivate(set) var keys: [IssuerKey]?
        /// What was wrong with the last fetch, if anything.
        fileprivate var problem: String?
        fileprivate var isFetching = false
        fileprivate var isWanted = true
        fileprivate var lastFetchAt: Moment?

        var hasLastFetchFailed: Bool {
            problem != nil
        }

        var hasBeenTried: Bool {
            keys != nil || problem != nil
        }
    }

    private static let timeout = Duration.seconds(5)
    private static let renewalInterval = Duration.seconds(3600)
    /// Anyone can send a token with an unknown key, so this bounds what that costs the issuer.
    private static let shortestInterval = Duration.seconds(10)
    private static let intervalUntilRead = Duration.seconds(2)

    private let url: HTTPResource
    private let state = Locked(State())

    init(at url: HTTPResource) {
        self.url = url
    }

    var current: State {
        state.withLock { $0 }
    }

    func bringFetchForward() {
        state.withLock { $0.isWanted = true }
    }

    /// It does not wait for the answer.
    func fetchIfDue(on lane: LaneContext) {
        guard claimFetch(at: .now) else { return }
        lane.pool.loop.spawn { [self] in
            let problem = await fetch(over: lane.server.http)
            let earlier = state.withLock { state in
                defer { state.problem = problem }
                state.isFetching = false
                return state.problem
            }
            guard let problem, problem != earlier else { return }
            lane.server.log.error("cannot fetch a provider's keys", ["url": "\(url)", "cause": problem])
        }
    }

    private func claimFetch(at now: Moment) -> Bool {
        state.withLock { state in
            let soon = state.keys == nil ? Self.intervalUntilRead : Self.shortestInterval
            let interval = state.isWanted || state.hasLastFetchFailed ? soon : Self.renewalInterval
            guard !state.isFetching else { return false }
            if let last = state.lastFetchAt, now - last < interval { return false }
            state.isFetching = true
            state.isWanted = false
            state.lastFetchAt = now
            return true
        }
    }

    /// Returns what went wrong, if anything.
    private func fetch(over http: HTTPClient) async -> String? {
        let request = OutgoingRequest(to: url.origin, path: url.path, headers: [], body: nil, timeout: Self.timeout)
        let reply: HTTPReply
        do {
            reply = try await http.send(request)
        } catch {
            return error.description
        }
        guard reply.status == 200 else { return "the status is \(reply.status)" }
        let keys: [IssuerKey]
        do {
            keys = try IssuerKey.usableKeys(inSet: reply.body)
        } catch {
            return error.cause
        }
        // An issuer withdraws a leaked key by leaving it out, so even an empty set replaces the last one.
        state.withLock { $0.keys = keys }
        guard keys.isEmpty else { return nil }
        return
            "it has no key with a kid for RS256, of 2,048 bits or more, or for ES256, so all of its tokens are refused"
    }
}
