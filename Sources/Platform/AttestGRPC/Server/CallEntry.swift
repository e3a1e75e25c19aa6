import AttestSupport

/// What a call has once its headers have passed: a method, an identity and room.
struct CallEntry {
    let route: GRPCServer.Route
    /// Nil on a server without a gate, and for an open method.
    let principal: (any Principal)?
    /// Nil if there is no room, and the request is to be skimmed.
    let lease: PoolLease?

    /// Judges a call by its headers alone, so that nothing of a stranger's message is kept.
    init(of head: RequestHead, on connection: ServerConnection) throws(Status) {
        let server = connection.server
        guard let route = server.routes[head.path] else {
            throw Status(.unimplemented, "this server has no method \(quoted(head.path))")
        }
        self.route = route
        if let gate = server.gate, !route.isOpen {
            let credentials = Credentials(
                authorization: head.authorization, certificateNames: connection.certificateNames)
            do {
                principal = try gate.authorize(credentials, to: head.path)
            } catch {
                server.turnedAwayCalls += 1
                throw error
            }
        } else {
            principal = nil
        }
        let isStranger = route.isOpen && server.gate != nil
        if !isStranger { connection.hasCaller = true }
        let pool = isStranger ? server.openPool : server.pool
        if route.canSkim {
            lease = try? PoolLease(in: pool)
            return
        }
        guard connection.http2?.hasTooManyStreams != true else {
            throw Status(.unavailable, "the connection has too many calls open; try again")
        }
        lease = try PoolLease(in: pool)
    }
}
