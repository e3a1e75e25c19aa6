import AttestNetworking
import AttestSystem
import AttestTestSupport
import Testing

@testable import AttestGRPC

/// A server on a real socket, with one method that echoes and one that leaves its calls waiting.
private final class Fixture {
    var held: [UnaryCall] = []
    private(set) var server: GRPCServer!
    private(set) var channel: GRPCChannel!

    static func run(
        timeout: Duration = .seconds(30), maxRequestBytes: Int = 64 << 20,
        _ body: @escaping @Sendable (Fixture, EventLoop) async throws -> Void
    ) async throws {
        try await onLoop { loop in
            let fixture = Fixture()
            let methods: [String: Method] = [
                "/echo": .unary { $1.succeed($0) }, "/hold": .unary { _, call in fixture.held.append(call) },
                "/fail": .unary { $1.fail(Status(.notFound, "café 100%")) },
            ]
            fixture.server = GRPCServer(methods: methods, on: loop, maxRequestBytes: maxRequestBytes)
            let listener = try Listener(
                at: .tcp(host: "127.0.0.1", port: 0), on: loop, log: .silent, onAccept: fixture.server.serve)
            defer { listener.close() }
            fixture.channel = try await GRPCChannel(to: listener.endpoint, on: loop, timeout: timeout)
            defer { fixture.channel.close() }
            try await body(fixture, loop)
        }
    }

    func status(of path: String, _ request: [UInt8] = []) async -> Status {
        do {
            _ = try await channel.call(path, request)
            return .ok
        } catch {
            return error
        }
    }

    /// Starts a call, and returns once the server holds it.
    func hold(_ request: [UInt8] = [], on loop: EventLoop) async throws -> Promise<Status> {
        let (outcome, before) = (Promise<Status>(), held.count)
        loop.spawn { outcome.fulfill(await self.status(of: "/hold", request)) }
        try await eventually { held.count > before }
        return outcome
    }
}

@Suite struct SocketTests {
    @Test func flowControlCarriesTheLargestMessageAndNoLarger() async throws {
        try await Fixture.run { fixture, _ in
            let largest = [UInt8](repeating: 7, count: 4 << 20)
            for _ in 0..<3 { #expect(try await fixture.channel.call("/echo", largest) == largest) }
            #expect(await fixture.status(of: "/echo", largest + [7]).code == .resourceExhausted)
            let afterwards = try await fixture.channel.call("/echo", [])
            #expect(afterwards.isEmpty)
            #expect(fixture.server.requestBudget.inUse == 0)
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
        try await Fixture.run(maxRequestBytes: 1000) { fixture, loop in
            let request = [UInt8](repeating: 0, count: 595)
            _ = try await fixture.hold(request, on: loop)
            #expect(await fixture.status(of: "/echo", request).code == .unavailable)
            fixture.channel.close()
            try await eventually { fixture.held[0].lifetime.isOver }
            #expect(fixture.server.requestBudget.inUse == 600)
            fixture.held[0].succeed([])
            #expect(fixture.server.requestBudget.inUse == 0)
        }
    }

    @Test func aDrainWaitsForCallsInFlight() async throws {
        try await Fixture.run { fixture, loop in
            let outcome = try await fixture.hold(on: loop)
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
