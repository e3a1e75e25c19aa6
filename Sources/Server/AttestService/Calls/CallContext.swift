package import AttestModel
package import AttestNetworking

/// What a front knows about a call besides its request. No flow can reach an app without one.
package struct CallContext: Sendable {
    package let caller: Caller
    package let peer: Endpoint?
    package let lifetime: CallLifetime

    package init(caller: Caller, peer: Endpoint?, lifetime: CallLifetime) {
        self.caller = caller
        self.peer = peer
        self.lifetime = lifetime
    }
}
