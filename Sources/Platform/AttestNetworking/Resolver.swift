import AttestSupport

/// Looks up one endpoint's addresses without holding up a loop, and remembers the last ones that it found.
///
/// A slow or failing name server then does not keep a client from a peer that has not moved.
final class Resolver: Sendable {
    typealias Addresses = Result<[SocketAddress], SystemFailure>

    /// A healthy name server answers well within this, so the last addresses are tried only when it is in trouble.
    private static let waitBeforeFallback = Duration.milliseconds(100)
    /// The nodes of a Cluster come and go, so the table starts again once it has this many.
    private static let maxRemembered = 4096
    private static let all = Locked<[Endpoint: Resolver]>([:])

    private let endpoint: Endpoint
    private let lastFound: Locked<[SocketAddress]?>
    private let lookup: SharedBlockingCall<Addresses>

    /// The one that all loops use for this endpoint.
    static func shared(for endpoint: Endpoint) -> Resolver {
        all.withLock { all in
            if let known = all[endpoint] { return known }
            if all.count >= maxRemembered { all = [:] }
            let resolver = Resolver(for: endpoint) {
                Result { () throws(SystemFailure) in try SocketAddress.resolve(endpoint) }
            }
            all[endpoint] = resolver
            return resolver
        }
    }

    init(for endpoint: Endpoint, lookUp: @escaping @Sendable () -> Addresses) {
        let lastFound = Locked<[SocketAddress]?>(nil)
        self.endpoint = endpoint
        self.lastFound = lastFound
        lookup = SharedBlockingCall {
            let outcome = lookUp()
            // A lookup that ends after its callers have given up still helps the next ones.
            if case .success(let addresses) = outcome { lastFound.withLock { $0 = addresses } }
            return outcome
        }
    }

    func addresses(on loop: EventLoop, timeout: Duration) async throws(SystemFailure) -> [SocketAddress] {
        let hasFallback = lastFound.withLock { $0 != nil }
        let wait = hasFallback ? min(timeout / 4, Self.waitBeforeFallback) : timeout
        let outcome = await lookup.result(on: loop, timeout: wait)
        if let addresses = lastFound.withLock({ $0 }) { return addresses }
        guard let outcome else { throw SystemFailure("cannot resolve \(endpoint): no answer within \(timeout.text)") }
        return try outcome.get()
    }
}
