package import AttestNetworking

/// How a server answers one RPC. Handlers run on the loop of the call's connection.
package enum Method {
    package typealias Unary = (_ request: [UInt8], UnaryCall) -> Void

    /// One request and one response. With a skimmer, a call is answered even when the server has no room for it.
    case unary(Unary, skimmer: (() -> any RequestSkimmer)? = nil)
    /// Any number of each.
    case streaming((any ResponseStream) -> any StreamHandler)
}

/// Answers a request that the server has no room for. It keeps only a bounded part of the message.
package protocol RequestSkimmer: AnyObject {
    /// The bytes are valid only during the call.
    func read(_ piece: UnsafeRawBufferPointer)
    /// The message has ended.
    func answer(_ call: UnaryCall)
}

/// A request that waits for its one answer, which is dropped if the call is over by then.
package struct UnaryCall {
    let call: ServerCall
    package let lifetime: CallLifetime

    package var peer: Endpoint? {
        call.connection.peer
    }

    /// Nil on a server without a gate, and for an open method.
    package var principal: (any Principal)? {
        call.principal
    }

    package func succeed(_ response: [UInt8]) {
        call.send(response)
        call.answered(.ok)
    }

    package func fail(_ status: Status) {
        call.answered(status)
    }
}

package protocol ResponseStream: AnyObject {
    func send(_ message: [UInt8])
    /// Anything after the first call does nothing.
    func finish(_ status: Status)
}

package protocol StreamHandler: AnyObject {
    func received(_ message: [UInt8])
    /// The client will send nothing more.
    func receivedEnd()
    /// The call is over, whichever side ended it.
    func ended()
}
