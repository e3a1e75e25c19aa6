import AttestNetworking
import AttestSupport
import AttestTestSupport
import Glibc
import Testing

@testable import AttestGRPC

private func frame(_ type: UInt8, flags: UInt8 = 0, stream: UInt64 = 0, _ payload: [UInt8] = []) -> [UInt8] {
    var head: [UInt8] = []
    head.append(bigEndian: UInt64(payload.count), width: 3)
    head += [type, flags]
    head.append(bigEndian: stream, width: 4)
    return head + payload
}

private let greeting = bytes("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n") + frame(4)

private func headers(_ path: String, stream: UInt64 = 1, flags: UInt8 = 4) -> [UInt8] {
    let fields = [
        (":method", "POST"), (":scheme", "http"), (":path", path), (":authority", "a"),
        ("content-type", "application/grpc"),
    ]
    let block = fields.map { (name: String, value: String) -> [UInt8] in
        [0, UInt8(name.count)] + bytes(name) + [UInt8(value.count)] + bytes(value)
    }
    return frame(1, flags: flags, stream: stream, Array(block.joined()))
}

private func call(_ path: String, stream: UInt64 = 1) -> [UInt8] {
    headers(path, stream: stream) + frame(0, flags: 1, stream: stream, [0, 0, 0, 0, 0])
}

private func limits(_ change: (inout ServerLimits) -> Void = { _ in }) -> ServerLimits {
    var limits = ServerLimits()
    limits.peerTimeout = .milliseconds(500)
    change(&limits)
    return limits
}

extension Fixture {
    /// A peer that sends these bytes and never reads. Returns its descriptor.
    fileprivate func misbehave(_ bytes: [UInt8], on loop: EventLoop) async throws -> Int32 {
        let descriptor = try await loop.dial(listener.endpoint, timeout: .seconds(30))
        var rest = bytes[...]
        while !rest.isEmpty {
            let count = rest.withUnsafeBytes { send(descriptor, $0.baseAddress, $0.count, Int32(MSG_NOSIGNAL)) }
            guard count >= 0 || errno == EAGAIN else { break }
            rest.removeFirst(max(0, count))
            await loop.finishTurn()
        }
        return descriptor
    }
}

private func repeated(_ frame: [UInt8]) -> [UInt8] {
    Array(repeatElement(frame, count: 40_000).joined())
}

private let cause: [(String, [UInt8], DropCause)] = [
    ("nothing", [], .silent), ("half a greeting", Array(greeting[..<9]), .silent),
    ("headers without an end", greeting + headers("/echo", flags: 0), .silent),
    ("pings", greeting + repeated(frame(6, [UInt8](repeating: 0, count: 8))), .flood),
    ("settings", greeting + repeated(frame(4)), .flood),
    ("priorities", greeting + repeated(frame(2, stream: 1, [0, 0, 0, 0, 1])), .flood),
    ("resets", greeting + call("/echo") + repeated(frame(3, stream: 1, [0, 0, 0, 8])), .flood),
    ("empty data", greeting + headers("/echo") + repeated(frame(0, stream: 1)), .flood),
    ("continuations", greeting + headers("/echo", flags: 0) + repeated(frame(9, stream: 1)), .flood),
]

@Suite struct LimitTests {
    @Test(arguments: cause.indices)
    func aPeerThatMisbehavesIsDroppedAndHoldsNothing(index: Int) async throws {
        try await Fixture.run(limits: limits()) { fixture, loop in
            let (name, bytes, expected) = cause[index]
            let peer = try await fixture.misbehave(bytes, on: loop)
            defer { close(peer) }
            try await eventually { !fixture.server.droppedConnections.isEmpty }
            #expect(fixture.server.droppedConnections == [expected: 1], "after \(name)")
            #expect(fixture.server.pool.bytes.inUse == 0 && fixture.server.pool.streams.inUse == 0)
            #expect(await fixture.status(of: "/echo") == .ok)
        }
    }

    @Test func aPeerThatNeverReadsIsDropped() async throws {
        try await Fixture.run(limits: limits()) { fixture, loop in
            // With every window wide open, only the socket holds the answers back.
            let peer = try await fixture.misbehave(
                greeting + frame(4, [0, 4, 0x7F, 0, 0, 0]) + frame(8, [0x7F, 0, 0, 0]), on: loop)
            defer { close(peer) }
            var stream: UInt64 = 1
            try await eventually {
                let request = call("/large", stream: stream)
                stream += send(peer, request, request.count, Int32(MSG_NOSIGNAL)) > 0 ? 2 : 0
                return fixture.server.droppedConnections == [.notReading: 1]
            }
            #expect(fixture.server.pool.bytes.inUse == 0 && fixture.server.pool.streams.inUse == 0)
        }
    }

    /// The second is stuck on flow control, since the peer never widens its window.
    @Test(arguments: [headers("/echo") + frame(0, stream: 1, [0, 0, 0, 0, 9, 1]), call("/large")])
    func aStuckCallGivesItsRoomBack(bytes: [UInt8]) async throws {
        try await Fixture.run(limits: limits()) { fixture, loop in
            let peer = try await fixture.misbehave(greeting + bytes, on: loop)
            defer { close(peer) }
            try await eventually { fixture.server.pool.bytes.inUse > 0 }
            try await eventually { fixture.server.pool.bytes.inUse + fixture.server.pool.streams.inUse == 0 }
            #expect(fixture.server.droppedConnections.isEmpty)
        }
    }

    @Test func largeMessagesLeaveRoomForSmallOnesAndStreamsAreBounded() async throws {
        try await Fixture.run(
            limits: limits {
                $0.bufferedBytes = 40_000
                $0.streams = 2
            }
        ) { fixture, loop in
            _ = try await fixture.hold([UInt8](repeating: 0, count: 29_000), on: loop)
            #expect(await fixture.status(of: "/hold", [UInt8](repeating: 0, count: 9000)).message.contains("bytes"))
            #expect(await fixture.status(of: "/large").message.contains("bytes"))
            _ = try await fixture.hold([UInt8](repeating: 0, count: 8000), on: loop)
            #expect(await fixture.status(of: "/echo").message.contains("too many calls"))
        }
    }

    @Test func atTheLimitAConnectionWithoutCallsMakesRoom() async throws {
        try await Fixture.run(
            limits: limits {
                $0.connections = 2
                $0.peerTimeout = .seconds(60)
            }
        ) { fixture, loop in
            let held = try await fixture.hold(on: loop)
            let idler = try await fixture.misbehave(greeting, on: loop)
            defer { close(idler) }
            let newcomer = try await GRPCChannel(
                to: ServerAddress(fixture.listener.endpoint), on: loop, timeout: .seconds(30))
            defer { newcomer.close() }
            #expect(try await newcomer.call("/echo", [1]) == [1])
            #expect(fixture.server.droppedConnections == [.overLimit: 1] && !held.isFulfilled)
        }
    }

    @Test func anOldConnectionEndsWithoutLosingACall() async throws {
        try await Fixture.run(limits: limits { $0.connectionAge = .milliseconds(50) }) { fixture, loop in
            let held = try await fixture.hold(on: loop)
            var statuses: [Status] = []
            try await eventually {
                statuses.append(await fixture.status(of: "/echo"))
                return fixture.server.connectionCount >= 2
            }
            fixture.held[0].succeed([])
            let last = await held.value
            #expect(last == .ok && statuses.allSatisfy { $0 == .ok })
        }
    }

    @Test func anIdleConnectionEndsAndTheChannelComesBack() async throws {
        try await Fixture.run(limits: limits { $0.idleTime = .milliseconds(100) }) { fixture, _ in
            #expect(await fixture.status(of: "/echo") == .ok)
            try await eventually { fixture.server.connectionCount == 0 }
            #expect(await fixture.status(of: "/echo") == .ok)
        }
    }
}

@Suite struct SkimmingTests {
    @Test(arguments: [(0, 1 << 20), (10, 100 * 1024)])
    func aMethodWithASkimmerIsAnsweredWithoutRoom(streams: Int, bufferedBytes: Int) async throws {
        let tight = limits {
            $0.streams = streams
            $0.bufferedBytes = bufferedBytes
        }
        try await Fixture.run(limits: tight) { fixture, _ in
            let request = [UInt8](repeating: 0, count: 200 * 1024)
            let kibibytesSeen = try await fixture.channel.call("/skim", request)
            #expect(kibibytesSeen == [200])
            #expect(await fixture.status(of: "/echo", request).code == .unavailable)
            #expect(fixture.server.pool.bytes.inUse == 0)
        }
    }

    @Test(arguments: [("/skim", 2000), ("/hold", 512)])
    func itsStreamsAreTakenPastTheLimitOfANewConnection(path: String, taken: Int) async throws {
        try await Fixture.run { fixture, loop in
            let calls = (0..<2000).flatMap { call(path, stream: UInt64(2 * $0 + 1)) }
            let marker = call("/skim", stream: 4001)
            let descriptor = try await fixture.misbehave(greeting + calls + marker, on: loop)
            defer { close(descriptor) }
            try await eventually { fixture.held.count == taken + 1 }
        }
    }
}
