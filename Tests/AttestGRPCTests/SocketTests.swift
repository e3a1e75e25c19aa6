import AttestNetworking
import AttestTestSupport
import Testing

@testable import AttestGRPC

@Suite struct SocketTests {
    @Test func flowControlCarriesTheLargestMessageAndNoLarger() async throws {
        try await Fixture.run { fixture, _ in
            let largest = [UInt8](repeating: 7, count: 4 << 20)
            for _ in 0..<3 { #expect(try await fixture.channel.call("/echo", largest) == largest) }
            #expect(await fixture.status(of: "/echo", largest + [7]).code == .resourceExhausted)
            let afterwards = try await fixture.channel.call("/echo", [])
            #expect(afterwards.isEmpty)
            #expect(fixture.server.pool.bytes.inUse == 0)
        }
    }

    @Test func aStatusArrivesWithItsMessage() async throws {
        try await Fixture.run { fixture, _ in
            #expect(await fixture.status(of: "/fail").description == "NOT_FOUND: café 100%")
            #expect(await fixture.status(of: "/other").code == .unimplemented)
        }
    }

    @Test func theServerEndsACallAtItsDeadline() async throws {
        try await Fixture.run(timeout: .milliseconds(500)) { fixture, _ in
            #expect(await fixture.status(of: "/hold").code == .deadlineExceeded)
            #expect(fixture.held.map(\.lifetime.isOver) == [true] && fixture.server.expiredCalls == 1)
        }
    }

    @Test func bytesCountUntilTheirCallIsAnsweredEvenIfTheClientHasGone() async throws {
        var limits = ServerLimits()
        limits.bufferedBytes = 1000
        try await Fixture.run(limits: limits) { fixture, loop in
            let request = [UInt8](repeating: 0, count: 595)
            _ = try await fixture.hold(request, on: loop)
            #expect(await fixture.status(of: "/echo", request).code == .unavailable)
            fixture.channel.close()
            try await eventually { fixture.held[0].lifetime.isOver }
            #expect(fixture.server.pool.bytes.inUse == 600)
            fixture.held[0].succeed([])
            #expect(fixture.server.pool.bytes.inUse == 0)
        }
    }

    @Test func aDrainWaitsForCallsInFlight() async throws {
        try await Fixture.run { fixture, loop in
            let outcome = try await fixture.hold(on: loop)
            fixture.listener.close()
            let drained = Promise<Void>()
            loop.spawn { drained.fulfill(await fixture.server.drain(within: .seconds(30))) }
            try await eventually { await fixture.status(of: "/echo").code == .unavailable }
            #expect(!drained.isFulfilled)
            fixture.held[0].succeed([])
            #expect(await outcome.value == .ok)
            await drained.value
        }
    }

    @Test func aDrainEndsAtItsLimit() async throws {
        try await Fixture.run { fixture, loop in
            let outcome = try await fixture.hold(on: loop)
            await fixture.server.drain(within: .milliseconds(50))
            #expect(await outcome.value.code == .unavailable)
        }
    }
}
