import AttestSupport
import AttestTestSupport
import Dispatch
import Testing

@testable import AttestNetworking
@testable import AttestRedis

private func node(_ port: UInt16) -> Endpoint {
    .tcp(host: "127.0.0.1", port: port)
}

@Suite struct TopologyTests {
    @Test func aLaterClaimTakesItsSlotsAndLeavesTheRest() {
        let claims = [
            Shard(slots: 0...99, primary: node(1)), Shard(slots: 200...299, primary: node(2)),
            Shard(slots: 50...59, primary: node(2)), Shard(slots: 100...149, primary: node(1)),
        ]
        #expect(
            TopologyDiscovery.overlay(claims) == [
                Shard(slots: 0...49, primary: node(1)), Shard(slots: 50...59, primary: node(2)),
                Shard(slots: 60...149, primary: node(1)), Shard(slots: 200...299, primary: node(2)),
            ])
    }

    @Test func aClustersViewHasEpochsMembersAndNames() throws {
        func text(_ text: String) -> RedisReply { .bytes(bytes(text)) }
        let primary = RedisReply.array([text(""), .integer(1), text("aa"), .array([text("hostname"), text("a.test")])])
        let replica = RedisReply.array([text("127.0.0.1"), .integer(2), text("bb")])
        let view = try TopologyView(
            slots: .array([.array([.integer(0), .integer(16383), primary, replica])]),
            nodes: text("bb 127.0.0.1:2@3 slave aa 0 0 6 connected\naa :1@4 myself,master - 0 0 7 connected 0-16383\n"),
            from: node(9))
        #expect(view.claims == [TopologyView.Claim(shard: Shard(slots: 0...16383, primary: node(1)), epoch: 7)])
        #expect(view.members == [node(1), node(2)] && view.hostNames == [node(1): "a.test"])
    }

    @Test(arguments: [
        ("7", 7), ("-3.0", -3), ("4.294967295e+09", 4_294_967_295), ("7.5", nil), ("OK", nil), ("nan", nil),
    ])
    func aNumberMayComeAsText(text: String, number: Int64?) {
        #expect(RedisReply.bytes(bytes(text)).wholeNumber == number)
    }
}

@Suite struct ResolverTests {
    @Test func aLookupThatHangsOrFailsFallsBackOnTheLastAddress() async throws {
        try await onLoop { loop in
            let gate = DispatchSemaphore(value: 0)
            let lookups = Locked(0)
            let resolver = Resolver(for: .tcp(host: "cache.test", port: 1)) {
                let number = lookups.withLock { count in
                    count += 1
                    return count
                }
                gate.wait()
                guard number == 1 else { return .failure(SystemFailure("no such name")) }
                return Result { () throws(SystemFailure) in try SocketAddress.resolve(node(1)) }
            }
            for _ in 0..<3 {
                let failure = await #expect(throws: SystemFailure.self) {
                    try await resolver.addresses(on: loop, timeout: .milliseconds(20))
                }
                #expect(failure?.description == "cannot resolve cache.test:1: no answer within 20ms")
            }
            try await eventually { lookups.withLock { $0 } == 1 }

            // The first lookup ends after its callers have gone, and the second hangs until it is let go.
            gate.signal()
            try await eventually {
                try await resolver.addresses(on: loop, timeout: .seconds(30)).count == 1 && lookups.withLock { $0 } == 2
            }
            for _ in 0..<2 { gate.signal() }
            #expect(try await resolver.addresses(on: loop, timeout: .seconds(30)).count == 1)
        }
    }
}
