import AttestNetworking
import AttestTestSupport

@testable import AttestGRPC

/// Answers with the size of the message, in KiB.
private final class Counting: RequestSkimmer {
    private var size = 0

    func read(_ piece: UnsafeRawBufferPointer) {
        size += piece.count
    }

    func answer(_ call: UnaryCall) {
        call.succeed([UInt8(size / 1024)])
    }
}

/// A server on a real socket, with methods that echo, fail, answer at length or leave their calls waiting.
final class Fixture {
    private(set) var listener: Listener!
    var held: [UnaryCall] = []
    private(set) var server: GRPCServer!
    private(set) var channel: GRPCChannel!

    static func run(
        timeout: Duration = .seconds(30), limits: ServerLimits = ServerLimits(),
        _ body: @escaping @Sendable (Fixture, EventLoop) async throws -> Void
    ) async throws {
        try await onLoop { loop in
            let fixture = Fixture()
            let methods: [String: Method] = [
                "/echo": .unary { $1.succeed($0) }, "/hold": .unary { _, call in fixture.held.append(call) },
                "/large": .unary { $1.succeed([UInt8](repeating: 0, count: 1 << 20)) },
                "/skim": .unary({ _, call in fixture.held.append(call) }, skimmer: { Counting() }),
                "/fail": .unary { $1.fail(Status(.notFound, "café 100%")) },
            ]
            fixture.server = GRPCServer(methods: methods, on: loop, limits: limits)
            let listener = try Listener(
                at: .tcp(host: "127.0.0.1", port: 0), on: loop, log: .silent, onAccept: fixture.server.serve)
            defer { listener.close() }
            fixture.listener = listener
            fixture.channel = try await GRPCChannel(to: ServerAddress(listener.endpoint), on: loop, timeout: timeout)
            defer { fixture.channel.close() }
            try await body(fixture, loop)
            await fixture.server.drain(within: .zero)
            fixture.held = []
            fixture.server = nil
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
        let outcome = Promise<Status>()
        let before = held.count
        loop.spawn { outcome.fulfill(await self.status(of: "/hold", request)) }
        try await eventually { held.count > before }
        return outcome
    }
}
