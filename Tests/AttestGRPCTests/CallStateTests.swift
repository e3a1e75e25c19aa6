import AttestTestSupport
import Testing

@testable import AttestGRPC

private func framed(_ message: [UInt8]) -> [UInt8] {
    var outgoing = OutgoingMessages()
    outgoing.append(message)
    var bytes = [UInt8](repeating: 0, count: outgoing.count)
    _ = bytes.withUnsafeMutableBytes { outgoing.move(into: $0) }
    return bytes
}

extension CallState {
    fileprivate init(isUnary: Bool) {
        self.init()
        routed(isUnary: isUnary)
    }

    fileprivate mutating func feed(_ bytes: [UInt8]) -> [Action] {
        bytes.withUnsafeBytes { buffer in
            var rest = buffer
            var actions: [Action] = []
            while !rest.isEmpty { actions.append(received(&rest)) }
            return actions.filter { $0 != .none }
        }
    }
}

extension CallState.Action {
    fileprivate var failure: Status.Code? {
        if case .fail(let status) = self { status.code } else { nil }
    }
}

@Suite struct CallStateTests {
    @Test(arguments: [[], [1, 2, 3]] as [[UInt8]])
    func aUnaryCallRunsOnceItsRequestHasEnded(message: [UInt8]) {
        var state = CallState(isUnary: true)
        #expect(state.feed(framed(message)).isEmpty)
        #expect(state.receivedEnd() == .invoke(message))
    }

    @Test func aStreamGetsItsMessagesHoweverTheyAreSplit() {
        var random = SeededGenerator(seed: 8)
        for _ in 0..<200 {
            let messages = (0..<random.number(in: 0...5)).map { _ in random.bytes(count: 0...40) }
            var wire = messages.flatMap(framed)[...]
            var state = CallState(isUnary: false)
            var actions: [CallState.Action] = []
            while !wire.isEmpty {
                let piece = wire.prefix(random.number(in: 1...20))
                wire.removeFirst(piece.count)
                actions += state.feed(Array(piece))
            }
            #expect(actions + [state.receivedEnd()] == messages.map(CallState.Action.deliver) + [.deliverEnd])
        }
    }

    @Test(
        arguments: [
            ([0, 0, 0x40, 0, 0], nil), ([0, 0, 0x40, 0, 1], .resourceExhausted),
            ([0, 255, 255, 255, 255], .resourceExhausted),
            ([1, 0, 0, 0, 1], .unimplemented), ([2, 0, 0, 0, 1], .internal),
        ] as [([UInt8], Status.Code?)])
    func thePrefixAloneDecidesSizeAndCompression(prefix: [UInt8], code: Status.Code?) {
        var state = CallState(isUnary: true)
        #expect(state.feed(prefix).first?.failure == code)
    }

    @Test(arguments: [[], [0, 0], [0, 0, 0, 0, 2, 7], [0, 0, 0, 0, 0, 0, 0, 0, 0, 0]] as [[UInt8]])
    func aUnaryCallWithoutExactlyOneMessageNeverRuns(wire: [UInt8]) {
        var state = CallState(isUnary: true)
        let actions = (state.feed(wire) + [state.receivedEnd()]).filter { $0 != .none }
        #expect(actions.map(\.failure) == [.internal])
    }

    @Test func onlyTheFirstEndingCounts() {
        var state = CallState(isUnary: true)
        _ = state.feed(framed([1]))
        #expect(state.finish() == .headersOnly)
        #expect(state.receivedEnd() == .none)
        #expect(state.willSendMessage() == nil)
        #expect(state.finish() == nil)
    }

    @Test func afterAMessageTheStatusGoesInTrailers() {
        var state = CallState(isUnary: false)
        #expect([state.willSendMessage(), state.willSendMessage()] == [true, false])
        #expect(state.finish() == .trailers)
        #expect(state.feed(framed([1])).isEmpty)
    }
}

@Suite struct RequestHeadTests {
    private func head(_ changes: [String: String]) -> RequestHead {
        var head = RequestHead()
        for (name, value) in [":method": "POST", "content-type": "application/grpc"].merging(
            changes, uniquingKeysWith: { $1 })
        {
            bytes(name).withUnsafeBytes { name in bytes(value).withUnsafeBytes { head.add(name, $0) } }
        }
        return head
    }

    @Test(arguments: [
        ("99999999H", Duration.seconds(359_999_996_400)), ("2M", .seconds(120)), ("3S", .seconds(3)),
        ("4m", .milliseconds(4)), ("5u", .microseconds(5)), ("0n", .zero),
    ])
    func timeoutsAreRead(text: String, timeout: Duration) {
        #expect(head(["grpc-timeout": text]).timeout == timeout)
    }

    @Test(
        arguments: [
            (["grpc-timeout": "123456789S"], 200), (["grpc-timeout": "-1S"], 200), (["grpc-timeout": ""], 200),
            ([":method": "GET"], 405), (["content-type": "application/grpc-web"], 415),
            (["content-type": "application/grpc+proto; x=1"], nil),
        ] as [([String: String], Int?)])
    func whatIsNotGRPCIsRefused(changes: [String: String], httpStatus: Int?) {
        #expect(head(changes).refusal?.httpStatus == httpStatus)
    }
}
