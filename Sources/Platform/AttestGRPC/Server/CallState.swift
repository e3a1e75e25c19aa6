/// The life of one call on the server, as events in and actions out. It touches no socket.
struct CallState {
    enum Action: Equatable {
        case none
        /// Run the unary handler.
        case invoke([UInt8])
        /// Pass to the streaming handler.
        case deliver([UInt8])
        case deliverEnd
        case fail(Status)
    }

    /// How the final status goes out.
    enum Ending: Equatable {
        /// As the only headers, since nothing was sent before.
        case headersOnly
        case trailers
    }

    private enum Inbound {
        case awaitingHeaders
        case unary(request: [UInt8]?)
        case streaming
        case ended
    }

    private enum Outbound {
        case idle
        case sending
        case finished
    }

    private var inbound = Inbound.awaitingHeaders
    private var outbound = Outbound.idle
    private var deframer = MessageDeframer()

    var isAwaitingHeaders: Bool {
        if case .awaitingHeaders = inbound { true } else { false }
    }

    /// Whether the client owes the rest of a request.
    var isMidRequest: Bool {
        if case .unary = inbound { true } else { !deframer.isBetweenMessages }
    }

    var isFinished: Bool {
        outbound == .finished
    }

    mutating func routed(isUnary: Bool) {
        inbound = isUnary ? .unary(request: nil) : .streaming
    }

    mutating func divertRequest(to skimmer: any RequestSkimmer) {
        deframer.divert(to: skimmer)
    }

    /// Consumes `data` up to the end of one message. Call again while any is left.
    mutating func received(_ data: inout UnsafeRawBufferPointer) -> Action {
        do throws(Status) {
            switch inbound {
            case .unary(request: nil):
                inbound = .unary(request: try deframer.next(from: &data))
                return .none
            case .unary:
                throw Status(.internal, "this method takes one request message, and got more")
            case .streaming:
                return try deframer.next(from: &data).map(Action.deliver) ?? .none
            case .awaitingHeaders, .ended:
                data = UnsafeRawBufferPointer(start: nil, count: 0)
                return .none
            }
        } catch {
            stopReading()
            return .fail(error)
        }
    }

    mutating func receivedEnd() -> Action {
        defer { stopReading() }
        guard deframer.isBetweenMessages else { return .fail(Status(.internal, "the request ended inside a message")) }
        return switch inbound {
        case .unary(let request?): .invoke(request)
        case .unary: .fail(Status(.internal, "this method takes one request message, and got none"))
        case .streaming: .deliverEnd
        case .awaitingHeaders, .ended: .none
        }
    }

    /// Returns nil if the message is too late, and otherwise whether the response's headers must go first.
    mutating func willSendMessage() -> Bool? {
        guard !isFinished else { return nil }
        defer { outbound = .sending }
        return outbound == .idle
    }

    /// For the handler's answer, a failure, a deadline or a cancellation. Returns nil unless it came first.
    mutating func finish() -> Ending? {
        guard !isFinished else { return nil }
        defer { outbound = .finished }
        stopReading()
        return outbound == .idle ? .headersOnly : .trailers
    }

    private mutating func stopReading() {
        inbound = .ended
        deframer = MessageDeframer()
    }
}
